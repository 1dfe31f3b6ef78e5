/* What a fixed number of users see, and what it takes. */
#include "predict/model/predict.h"

#include "predict/model/answer_parts.h"
#include "predict/model/cycle.h"
#include "predict/model/intervals.h"
#include "predict/model/memory.h"

#include <math.h>

#define ROOM_DOUBT 1.2 /* the factor by which the room for the cache may be off */

enum { SLO_QUANTILES = 200 };

/* Of one replica. */
struct user_load {
    double users, cycles; /* it takes that many to serve them all once */
    struct cycle cycle;
};

/* Returns how many run at once, on average. In a burst their caches all grow together. */
static double admit_users(const struct question *question, const struct sizes *sizes, double users,
                          struct answer *answer)
{
    struct memory_needs needs = memory_needs_of(question, sizes);
    double each =
        question->demand.in_bursts > 0 ? needs.at_end : (needs.at_start + needs.at_end) / 2;

    if (question->engine.queues_for_memory == 0) {
        memory_put(&needs, users * each, answer);
        return users;
    }
    memory_put(&needs, fmin(users * each, memory_room(&needs)), answer);
    return fmin(users, memory_users(&needs));
}

static struct latencies latencies_at(const struct question *question, const struct user_load *load,
                                     double quantile)
{
    return cycle_latencies(question, &load->cycle, load->users, load->cycles, quantile);
}

/* If the first token took `late` times as long, and the others `slow` times. */
static double slo_met_pct(const struct question *question, const struct user_load *load,
                          double late, double slow)
{
    double met = 0;

    for (int i = 0; i < SLO_QUANTILES; i++) {
        struct latencies own = latencies_at(question, load, (i + 0.5) / SLO_QUANTILES);

        met += demand_is_met(&question->demand, late * own.first, slow * own.gap, slow * own.whole);
    }
    return 100 * met / SLO_QUANTILES;
}

static void put_figures(const struct question *question, const struct user_load *load,
                        struct answer *answer)
{
    const struct demand *demand = &question->demand;
    const struct cycle *cycle = &load->cycle;
    struct latencies median = latencies_at(question, load, 0.5);
    double busy = fmin(1, demand->users / question->layout.data);

    answer->ttft_p50_ms = exactly(1e3 * median.first);
    answer->ttft_p90_ms = exactly(1e3 * latencies_at(question, load, 0.9).first);
    answer->ttft_p99_ms = exactly(1e3 * latencies_at(question, load, 0.99).first);
    answer->tpot_p50_ms = exactly(1e3 * median.gap);
    answer->e2e_p50_ms = exactly(1e3 * median.whole);
    answer->decode_tok_s_p50 = exactly(1 / median.gap);
    answer->user_tok_s_p50 = exactly(demand->output_tokens / median.whole);
    answer->throughput_tok_s =
        exactly(demand->users * demand->output_tokens / (load->cycles * cycle->seconds));
    if (demand->users == 1 && demand->input_tokens > 0)
        answer->prefill_tok_s_p50 = exactly(fresh_tokens(demand) / median.first);
    if (demand_has_slo(demand))
        answer->slo_met_pct = exactly(slo_met_pct(question, load, 1, 1));
    if (median.first > INTERACTIVE_S)
        answer->fitness = FITS_BATCH_ONLY;
    answer_put_parts(question, &cycle->step, cycle->running, answer);
    answer_put_costs(question,
                     answer->devices * (busy * cycle->joules / cycle->seconds +
                                        (1 - busy) * idle_watts(question)),
                     answer);
}

/* A burst goes in whole waves, unless a paged cache lets the next request in as another ends. */
static struct user_load serve(const struct question *question, struct answer *answer)
{
    const struct demand *demand = &question->demand;
    struct sizes sizes = sizes_of(question);
    struct user_load load = {ceil(demand->users / sizes.layout.data)};
    double slots = demand->slots > 0 ? fmin(demand->slots, load.users) : load.users;

    if (!answer_begin(question, &sizes, answer))
        return load;

    double admitted = admit_users(question, &sizes, slots, answer);
    if (answer->fitness != FITS)
        return load;
    load.cycle = cycle_of(question, &sizes, admitted);
    if (demand->in_bursts == 0)
        cycle_add_queue(&load.cycle, question, &sizes, load.users - load.cycle.running);
    load.cycles = load.users / load.cycle.running;
    if (demand->in_bursts > 0 && (admitted == slots || question->engine.pages_cache == 0))
        load.cycles = ceil(load.cycles);
    answer->running = fmin(demand->users, floor(admitted) * sizes.layout.data);
    answer->queues = admitted < load.users;
    put_figures(question, &load, answer);
    return load;
}

void predict_values(const struct question *question, struct answer *answer)
{
    serve(question, answer);
}

/* Where the cache is nearly full, a little less room makes users wait for a whole reply. */
static void allow_for_room(const struct question *question, struct answer *answer)
{
    double factors[] = {1 / ROOM_DOUBT, ROOM_DOUBT};
    double room_gb = answer->kv_gb + answer->usable_gb - answer->peak_memory_gb.value;

    if (question->engine.queues_for_memory == 0 || answer->kv_gb * ROOM_DOUBT < room_gb)
        return;
    for (int i = 0; i < 2; i++) {
        struct question other = *question;
        struct answer end;

        other.calibration.constants.kv_factor *= factors[i];
        predict_values(&other, &end);
        estimate_include(&answer->ttft_p50_ms, end.ttft_p50_ms.value);
        estimate_include(&answer->ttft_p90_ms, end.ttft_p90_ms.value);
        estimate_include(&answer->ttft_p99_ms, end.ttft_p99_ms.value);
        estimate_include(&answer->slo_met_pct, end.slo_met_pct.value);
    }
}

void predict(const struct question *question, struct answer *answer)
{
    struct user_load load = serve(question, answer);
    const struct cycle *cycle = &load.cycle;

    if (answer->fitness == FITS_NOT_TOPOLOGY)
        return;

    double prompts = cycle->first + (cycle->running - 1) * cycle->occupancy;
    struct doubt doubt = intervals_put(question, prompts / cycle->seconds, answer);

    if (answer->fitness == FITS_NOT_MEMORY)
        return;
    if (demand_has_slo(&question->demand)) {
        answer->slo_met_pct.low = slo_met_pct(question, &load, doubt.late, doubt.slow);
        answer->slo_met_pct.high = slo_met_pct(question, &load, 1 / doubt.early, 1 / doubt.fast);
    }
    allow_for_room(question, answer);
}
