/* macmon: Apple silicon's own estimates of power, without root. */
#include "base/child.h"
#include "meter/source.h"
#include "meter/sources/macmon_format.h"

#include <math.h>
#include <stdio.h>

#define INTERVAL (200 * MILLISECOND)
#define INTERVAL_FLAG "200"
#define LONGEST_INTERVAL SECOND /* beyond this, samples were lost */

enum { LONGEST_LINE = 1 << 20 };

struct macmon {
    struct child child;
    struct buffer pending;
    nanos heard, last_stamp;
};

static bool open_macmon(struct source *source, struct error *error)
{
    static const char *const command[] = {"macmon", "pipe", "-i", INTERVAL_FLAG, NULL};
    struct macmon *state = source->state = memory_zeroed(1, sizeof *state);

    state->heard = clock_now();
    return child_start(&state->child, command, error) ||
           fail(error, SOURCE_ABSENT, "%s; on Apple silicon, `brew install macmon`", error->text);
}

/* A running CPU never draws exactly 0 W. Where macOS hides its power, the total is not the SoC's,
 * and only the GPU is metered. */
static struct channel *channel_for(struct source *source, const struct macmon_sample *sample)
{
    struct channel *channel = source_channel_at(source, 0);
    struct channel description = {.boundary = sample->cpu_watts == 0 ? BOUNDARY_GPU : BOUNDARY_SOC};

    snprintf(description.id, sizeof description.id, "apple-%s",
             boundary_name(description.boundary));
    return channel ? channel : source_channel(source, &description);
}

static void take_sample(struct source *source, const struct macmon_sample *sample)
{
    struct macmon *state = source->state;
    struct channel *channel = channel_for(source, sample);
    nanos end = sample->stamp - clock_wall_offset(), length = sample->stamp - state->last_stamp;

    if (!sample->stamp || end > state->heard || state->heard - end > 60 * SECOND)
        end = state->heard;
    if (length <= 0 || length > LONGEST_INTERVAL)
        length = INTERVAL;
    state->last_stamp = sample->stamp;
    source->delay = later(source->delay, state->heard - end);
    if (channel->boundary == BOUNDARY_SOC && sample->cpu_watts == 0)
        channel_trouble(channel, "macmon gave 0 W for the CPU");
    else
        channel_mean(channel, end, length,
                     channel->boundary == BOUNDARY_SOC ? sample->watts : sample->gpu_watts);
    channel_vitals(channel, (struct vitals){end, NAN, sample->temperature_c, NAN, NAN, NULL});
}

static bool read_macmon(struct source *source, struct error *error)
{
    struct macmon *state = source->state;
    enum child_news news = child_read(&state->child, 50 * MILLISECOND, &state->pending);
    struct slice rest = buffer_slice(&state->pending);

    while (rest.length > LONGEST_LINE || memchr(rest.data, '\n', rest.length)) {
        struct slice line = slice_trim(slice_split(&rest, '\n'));
        struct macmon_sample sample;

        if (!line.length)
            continue;
        if (!macmon_parse(line, &sample))
            return fail(error, EXIT_ENVIRONMENT,
                        "macmon printed a line without all_power; check `macmon pipe`");
        state->heard = clock_now();
        take_sample(source, &sample);
    }
    buffer_drop_front(&state->pending, state->pending.length - rest.length);
    if (news != CHILD_ENDED)
        return !source_is_overdue(source, state->heard) ||
               fail(error, EXIT_ENVIRONMENT, "macmon stopped printing; check `macmon pipe`");
    child_stop(&state->child, error);
    return fail(error, EXIT_ENVIRONMENT, "macmon failed: %s; check `macmon pipe`", error->text);
}

static void close_macmon(struct source *source)
{
    struct macmon *state = source->state;
    struct error ignored;

    child_stop(&state->child, &ignored);
    buffer_free(&state->pending);
}

const struct source_type macmon_source = {
    .name = "macmon",
    .usage = "macmon",
    .in_auto = true,
    .open = open_macmon,
    .read = read_macmon,
    .close = close_macmon,
};
