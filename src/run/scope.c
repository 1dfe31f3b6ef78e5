#include "run/scope.h"

#include "base/interrupt.h"
#include "base/text.h"
#include "meter/reading.h"
#include "results/verdict.h"

#include <math.h>
#include <stdlib.h>

#define TRIAL_LENGTH (3 * SECOND / 2)
#define SHORTEST_EVIDENCE SECOND /* utilisation is a mean over up to this long */

enum { TRIAL_CONCURRENCY = 4, WORKING_PCT = 5, CLEARLY_BUSY_PCT = 20 };

static bool is_accelerator(const struct channel *channel)
{
    return boundary_is_accelerator(channel->boundary);
}

static size_t count_channels(const struct meter *meter, bool accelerators_only, bool serving_only)
{
    size_t count = 0;

    for (size_t i = 0; i < meter->channels.count; i++)
        count += (!accelerators_only || is_accelerator(meter->channels.items[i])) &&
                 (!serving_only || meter->channels.items[i]->use == USE_SERVING);
    return count;
}

static bool woke_up(struct activity resting, struct activity loaded)
{
    return loaded.busy_pct >= resting.busy_pct + WORKING_PCT ||
           loaded.watts > 1.15 * resting.watts + 2;
}

/* Where process ids do not tell, as across containers, a device shows itself by getting busier
 * under our load. A neighbour that was busy already does not. */
static bool find_by_trial(struct bench *bench, struct error *error)
{
    const struct meter *meter = &bench->meter;
    nanos lag = meter_timing(meter).reach_before, rest_from = clock_now() + later(lag, SECOND);
    nanos rest_until = rest_from + SECOND / 2;

    bench_announce(bench, "finding the devices that the server uses");
    if (!interrupt_sleep_until(rest_until + lag, error))
        return false;

    nanos load_from = clock_now() + lag;
    if (!bench_exercise(bench, TRIAL_CONCURRENCY, UNMEASURED_TOKENS, TRIAL_LENGTH + 2 * lag, error))
        return false;
    for (size_t i = 0; i < meter->channels.count; i++) {
        struct channel *channel = meter->channels.items[i];

        if (is_accelerator(channel) &&
            woke_up(channel_activity(channel, rest_from, rest_until),
                    channel_activity(channel, load_from, load_from + TRIAL_LENGTH)))
            channel->use = USE_SERVING;
    }

    /* If none got busier, ours may be one that was busy already; an idle one it is not. */
    bool none_woke = !count_channels(meter, true, true);
    for (size_t i = 0; none_woke && i < meter->channels.count; i++)
        if (channel_activity(meter->channels.items[i], load_from, load_from + TRIAL_LENGTH)
                .busy_pct >= CLEARLY_BUSY_PCT)
            meter->channels.items[i]->use = USE_SERVING;
    return true;
}

static void tell_choice(const struct bench *bench, size_t left_out)
{
    const struct meter *meter = &bench->meter;
    struct buffer text = {0};

    for (size_t i = 0; i < meter->channels.count; i++) {
        const struct channel *channel = meter->channels.items[i];

        buffer_printf(&text, "%s%s %s%s%s (%s)", i ? ", " : "", channel->source->type->name,
                      channel->id, channel->name[0] ? " " : "", channel->name,
                      boundary_name(channel->boundary));
    }
    if (left_out)
        buffer_printf(&text, "; left out %zu other sensor%s", left_out,
                      plural((long long)left_out));
    if (meter_is_on(meter))
        notify(&bench->observer->notices, "power = auto meters %s", text.data);
    buffer_free(&text);
}

/* The accelerators that serve; failing that the CPU; failing that everything, to be judged later.
 */
bool scope_choose_devices(struct bench *bench, struct error *error)
{
    struct meter *meter = &bench->meter;
    size_t offered = meter->channels.count, accelerators = count_channels(meter, true, false);
    bool tried = offered > 1 && accelerators && !count_channels(meter, true, true) &&
                 bench->study->is.warmup;

    if (tried && !find_by_trial(bench, error))
        return false;

    bool any_serving = count_channels(meter, true, true);
    for (size_t i = 0; i < offered; i++) {
        struct channel *channel = meter->channels.items[i];
        bool unwanted = any_serving ? channel->use != USE_SERVING
                                    : accelerators && accelerators < offered &&
                                          is_accelerator(channel) == tried;

        if (unwanted)
            channel->standing = CHANNEL_DROPPED;
    }
    meter_recount(meter);
    for (size_t i = 0; i < meter->channels.count; i++)
        if (meter->channels.items[i]->standing == CHANNEL_RECORDED)
            meter->channels.items[i]->standing = CHANNEL_DROPPED;
    meter_recount(meter);
    tell_choice(bench, offered - meter->channels.count);
    return true;
}

struct survey {
    const struct channel *stranger; /* metered, and known not to serve */
    const struct channel *missed;   /* serving, and not metered */
    const struct channel *late;     /* appeared after the start */
    const struct channel *idle;     /* metered, and did nothing */
    bool unmetered_is_busy, metered_is_busy, any_local, any_remote;
    long long gpus;
};

static bool is_counted(const struct meter *meter, const struct channel *channel)
{
    for (size_t i = 0; i < meter->channels.count; i++) {
        const struct channel *other = meter->channels.items[i];

        /* It may be inside a wider boundary, or be read through another source. */
        if (other->standing == CHANNEL_COUNTED &&
            (other == channel || !strcmp(other->id, channel->id) ||
             (other->boundary != channel->boundary &&
              boundaries_overlap(other->boundary, channel->boundary))))
            return true;
    }
    return false;
}

static void survey_channel(const struct meter *meter, struct channel *channel,
                           const struct window *window, struct survey *survey)
{
    double busy_pct = window->end - window->start < SHORTEST_EVIDENCE
                          ? NAN
                          : channel_activity(channel, window->start, window->end).busy_pct;

    if (!is_counted(meter, channel)) {
        survey->missed = channel->use == USE_SERVING ? channel : survey->missed;
        survey->late = channel->standing == CHANNEL_NEW ? channel : survey->late;
        survey->unmetered_is_busy |= busy_pct >= CLEARLY_BUSY_PCT;
    }
    if (channel->standing != CHANNEL_COUNTED)
        return;
    survey->stranger = channel->use == USE_NOT_SERVING ? channel : survey->stranger;
    survey->idle = busy_pct == 0 && channel->use != USE_SERVING ? channel : survey->idle;
    survey->metered_is_busy |= busy_pct >= CLEARLY_BUSY_PCT;
    /* A remote page may be one of many. */
    survey->gpus += channel->boundary == BOUNDARY_GPU && !channel->source->is_remote &&
                    !channel->source->type->groups_devices;
    survey->any_remote |= channel->source->is_remote;
    survey->any_local |= !channel->source->is_remote;
}

void scope_judge(const struct bench *bench, json_t *cell, const struct window *window)
{
    const struct meter *meter = &bench->meter;
    const struct settings *is = &bench->study->is;
    struct survey survey = {0};

    for (size_t i = 0; i < meter->sources.count; i++) {
        struct channel *channel = NULL;

        for (size_t j = 0; (channel = source_channel_at(meter->sources.items[i], j)); j++)
            survey_channel(meter, channel, window, &survey);
    }

    bool at_idle_power = json_get_number(cell, "avg_power_w") <
                         1.05 * json_get_number(bench->variant, "idle_power_w");
    if (survey.any_local && !survey.any_remote && replicas_remote(bench))
        verdict_raise(cell, FLAG_METER_SCOPE, "this machine was metered, but the server is at %s",
                      replicas_remote(bench)->url.host);
    else if (is->nodes > 1 && !survey.any_remote)
        verdict_raise(cell, FLAG_METER_SCOPE,
                      "the study has %lld nodes, but only this one was metered", is->nodes);
    else if (survey.missed)
        verdict_raise(cell, FLAG_METER_SCOPE, "the server also uses %s, which was not metered",
                      survey.missed->id);
    else if (survey.late)
        verdict_raise(cell, FLAG_METER_SCOPE, "%s appeared after the start, so it was not metered",
                      survey.late->id);
    else if (survey.stranger)
        verdict_raise(cell, FLAG_METER_SCOPE, "%s was metered, but the server does not use it",
                      survey.stranger->id);
    else if (survey.gpus && !survey.any_remote && survey.gpus < is->devices)
        verdict_raise(cell, FLAG_METER_SCOPE, "the study has %lld devices, but %lld GPU%s metered",
                      is->devices, survey.gpus, survey.gpus == 1 ? " was" : "s were");
    else if (survey.idle && (survey.unmetered_is_busy || survey.metered_is_busy || at_idle_power))
        verdict_raise(cell, FLAG_METER_SCOPE, "%s was metered, but did no work", survey.idle->id);
}
