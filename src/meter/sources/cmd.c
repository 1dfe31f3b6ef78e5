/* cmd:COMMAND: a shell command that prints watts, one number a line. It may run for ever, or
 * print once and leave, in which case it is run again and again. */
#include "base/child.h"
#include "base/text.h"
#include "meter/source.h"

#include <stdio.h>

#define RERUN_PAUSE (100 * MILLISECOND)

#define SAME_TICK (4 * MILLISECOND)

enum { LONGEST_LINE = 4096, MOST_DEVICES = 64 };

struct command {
    struct child child;
    struct buffer output;
    struct channel *channel;
    nanos heard;
    int readings, bunches; /* reads with watts in them, and those that had company */
    bool has_printed;      /* in this run of it */
};

static bool launch(struct source *source, struct error *error)
{
    struct command *command = source->state;

    command->heard = clock_now();
    command->has_printed = false;
    return child_start(&command->child, (const char *[]){"/bin/sh", "-c", source->argument, NULL},
                       error);
}

static bool open_command(struct source *source, struct error *error)
{
    struct command *command = source->state = memory_zeroed(1, sizeof *command);
    struct channel description = {.boundary = BOUNDARY_UNKNOWN};
    struct buffer id = {0};

    buffer_add_text(&id, "cmd-");
    text_add_digest(&id, slice_of(source->argument), 8);
    slice_copy(buffer_slice(&id), description.id, sizeof description.id);
    buffer_free(&id);
    source->is_remote = true; /* for all that we know */
    command->channel = source_channel(source, &description);
    return launch(source, error);
}

static bool parse_watts(struct slice line, double *watts)
{
    if (line.data[line.length - 1] == 'W')
        line.length--;
    return text_to_number(line, watts) && *watts >= 0;
}

/* A tool that prints a line for each device would have them averaged, not added. Lines that were
 * merely read late come together only now and then, and a flood is no list of devices. */
static bool lists_devices(struct command *command, int lines, nanos now)
{
    bool follows_at_once = command->has_printed && now - command->heard < SAME_TICK;

    command->readings += !follows_at_once;
    command->bunches += (lines > 1 || follows_at_once) && lines <= MOST_DEVICES;
    return command->bunches * 2 > command->readings;
}

/* Lines that arrive together have no times of their own, so they make one reading. */
static void take_lines(struct source *source, bool ended)
{
    struct command *command = source->state;
    struct slice rest = buffer_slice(&command->output);
    double sum = 0, watts = 0;
    int count = 0;

    while (rest.length &&
           (ended || rest.length > LONGEST_LINE || memchr(rest.data, '\n', rest.length))) {
        struct slice line = slice_trim(slice_split(&rest, '\n'));

        if (!line.length)
            continue;
        if (parse_watts(line, &watts)) {
            sum += watts;
            count++;
        } else {
            source_trouble(source, "the command printed \"%.*s\", not a number of watts",
                           line.length < 60 ? (int)line.length : 60, line.data);
        }
    }
    buffer_drop_front(&command->output, command->output.length - rest.length);
    if (!count)
        return;
    bool ambiguous = lists_devices(command, count, clock_now());
    command->heard = clock_now();
    command->has_printed = true;
    if (ambiguous)
        source_trouble(source, "the command prints several lines at a time; if they are devices, "
                               "add them up in it, or give one cmd: for each");
    else
        channel_gauge(command->channel, command->heard, sum / count);
}

static bool read_command(struct source *source, struct error *error)
{
    struct command *command = source->state;
    enum child_news news = child_read(&command->child, 50 * MILLISECOND, &command->output);

    take_lines(source, news == CHILD_ENDED);
    if (news == CHILD_WROTE)
        clock_sleep(2 * MILLISECOND); /* a command that floods must not take a core */
    if (news != CHILD_ENDED)
        return !source_is_overdue(source, command->heard) ||
               fail(error, EXIT_ENVIRONMENT, "the command stopped printing watts");
    if (!child_stop(&command->child, error)) {
        error_prefix(error, "the command failed");
        return false;
    }
    if (!command->has_printed)
        return fail(error, EXIT_ENVIRONMENT,
                    "the command ended without printing a number of watts");
    clock_sleep(RERUN_PAUSE);
    return launch(source, error);
}

static void close_command(struct source *source)
{
    struct command *command = source->state;
    struct error ignored;

    child_stop(&command->child, &ignored);
    buffer_free(&command->output);
}

const struct source_type cmd_source = {
    .name = "cmd",
    .usage = "cmd:COMMAND",
    .needs_argument = true,
    .open = open_command,
    .read = read_command,
    .close = close_command,
};
