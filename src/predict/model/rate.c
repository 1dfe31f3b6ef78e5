/* What requests that come at a rate see, and what it takes. Replicas share them at random. */
#include "predict/model/answer_parts.h"
#include "predict/model/cycle.h"
#include "predict/model/intervals.h"
#include "predict/model/predict.h"
#include "predict/model/scheduler.h"

#include <math.h>

enum { HALVINGS = 8, FULL_WAVES = 8 };

/* Of one replica. */
struct rate_load {
    const struct question *question;
    struct sizes sizes;
    struct memory_needs needs;
    double most_users;
    struct cycle full; /* with that many */
    double capacity;   /* in requests a second */
};

static double rate_of(const struct cycle *cycle)
{
    return cycle->running / cycle->seconds;
}

/* With a queue, a paged cache takes in more requests than it can finish, and the work on those that
 * it sets aside is lost. */
static double rate_when_full(const struct rate_load *load, struct simulation *simulation)
{
    size_t wanted = simulation->wanted;

    if (simulation->full_rate != 0)
        return simulation->full_rate;
    simulation->wanted = (size_t)fmin((double)wanted, FULL_WAVES * (load->most_users + 1));

    bool ends =
        simulate(load->question, &load->sizes, 2 * load->capacity, load->most_users, simulation);
    simulation->wanted = wanted;
    simulation->full_rate = ends && simulation->ending_rate > 0 ? simulation->ending_rate : NAN;
    return simulation->full_rate;
}

/* False if not even one request can run. */
static bool load_begin(const struct question *question, struct simulation *simulation,
                       struct rate_load *load, struct answer *answer)
{
    *load = (struct rate_load){question, sizes_of(question)};
    if (!answer_begin(question, &load->sizes, answer))
        return false;
    load->needs = memory_needs_of(question, &load->sizes);
    memory_put(&load->needs, 0, answer);
    if (answer->fitness != FITS)
        return false;

    double fitting = memory_users(&load->needs);
    load->most_users = fmin(scheduler_slots(&question->demand),
                            load->needs.at_start < load->needs.at_end ? fitting : floor(fitting));
    load->full = cycle_of(question, &load->sizes, load->most_users);
    cycle_add_queue(&load->full, question, &load->sizes, INFINITY);
    load->capacity = rate_of(&load->full);
    simulation_prepare(simulation, question);
    if (load->needs.at_start < load->needs.at_end && load->full.running == fitting)
        load->capacity = fmin(load->capacity, rate_when_full(load, simulation));
    answer->capacity_req_s = exactly(load->sizes.layout.data * load->capacity);
    return true;
}

double predict_capacity(const struct question *question, struct simulation *simulation,
                        struct answer *answer)
{
    struct rate_load load;

    load_begin(question, simulation, &load, answer);
    return answer->capacity_req_s.value;
}

/* The number of users that would make that rate. */
static double users_for(const struct rate_load *load, double rate)
{
    double least = 1, most = load->full.running;

    for (int i = 0; i < HALVINGS; i++) {
        double middle = sqrt(least * most);
        struct cycle cycle = cycle_of(load->question, &load->sizes, middle);

        *(rate_of(&cycle) < rate ? &least : &most) = middle;
    }
    return most;
}

/* Hoare's selection, which leaves the values in another order. */
static double quantile_of(double *values, size_t count, double quantile)
{
    ptrdiff_t rank = (ptrdiff_t)(quantile * (double)(count - 1) + 0.5);

    for (ptrdiff_t left = 0, right = (ptrdiff_t)count - 1; left < right;) {
        double pivot = values[rank];
        ptrdiff_t i = left, j = right;

        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[j])
                j--;
            if (i > j)
                break;

            double held = values[i];
            values[i++] = values[j];
            values[j--] = held;
        }
        left = j < rank ? i : left;
        right = rank < i ? j : right;
    }
    return values[rank];
}

/* In seconds, but for the last. */
struct tails {
    double first[3], gap, whole, met_pct;
};

/* A server that is `slower` by some factor is this one under a rate that much higher, on a slower
 * clock. False if it cannot keep up. */
static bool tails_of(const struct rate_load *load, double slower, struct simulation *simulation,
                     struct tails *tails)
{
    static const double quantiles[] = {0.5, 0.9, 0.99};
    const struct demand *demand = &load->question->demand;
    double rate = slower * demand->rate / load->sizes.layout.data;
    double later = fmax(1, demand->output_tokens - 1), *values = simulation->sorted, met = 0;
    size_t count = simulation->wanted;

    if (rate >= load->capacity ||
        !simulate(load->question, &load->sizes, rate, users_for(load, rate), simulation))
        return false;

    const struct simulated_request *requests = simulation->requests + simulation->from;
    for (size_t i = 0; i < count; i++) {
        double decoding = slower * (requests[i].last - requests[i].first);

        values[i] = slower * (requests[i].first - requests[i].arrived);
        met += demand_is_met(demand, values[i], decoding / later, values[i] + decoding);
    }
    for (int i = 0; i < 3; i++)
        tails->first[i] = quantile_of(values, count, quantiles[i]);
    for (size_t i = 0; i < count; i++)
        values[i] = slower * (requests[i].last - requests[i].first) / later;
    tails->gap = quantile_of(values, count, 0.5);
    for (size_t i = 0; i < count; i++)
        values[i] = slower * (requests[i].last - requests[i].arrived);
    tails->whole = quantile_of(values, count, 0.5);
    tails->met_pct = demand_has_slo(demand) ? 100 * met / (double)count : NAN;
    return true;
}

static void put_figures(const struct rate_load *load, const struct simulation *simulation,
                        const struct tails *tails, struct answer *answer)
{
    const struct question *question = load->question;
    const struct demand *demand = &question->demand;
    struct pass step =
        pass_of_batch(question, &load->sizes, (struct batch){simulation->mean_users});
    double gap = demand->output_tokens > 1 ? tails->gap : step.total;
    double seconds = simulation->requests[simulation->until].arrived -
                     simulation->requests[simulation->from].arrived;

    memory_put(&load->needs, fmin(simulation->most_held, memory_room(&load->needs)), answer);
    answer->running = simulation->most_running * load->sizes.layout.data;
    answer->queues = simulation->has_queued;
    answer->ttft_p50_ms = exactly(1e3 * tails->first[0]);
    answer->ttft_p90_ms = exactly(1e3 * tails->first[1]);
    answer->ttft_p99_ms = exactly(1e3 * tails->first[2]);
    answer->tpot_p50_ms = exactly(1e3 * gap);
    answer->e2e_p50_ms = exactly(1e3 * tails->whole);
    answer->slo_met_pct = exactly(tails->met_pct);
    answer->decode_tok_s_p50 = exactly(1 / gap);
    answer->user_tok_s_p50 = exactly(demand->output_tokens / tails->whole);
    answer->throughput_tok_s = exactly(demand->rate * demand->output_tokens);
    if (tails->first[0] > INTERACTIVE_S)
        answer->fitness = FITS_BATCH_ONLY;
    answer_put_parts(question, &step, simulation->mean_users, answer);
    answer_put_costs(question, answer->devices * simulation->joules / seconds, answer);
}

/* A server that cannot keep up has latencies without a bound. */
static void include_end(const struct question *question, const struct tails *end,
                        struct answer *answer)
{
    estimate_include(&answer->ttft_p50_ms, 1e3 * end->first[0]);
    estimate_include(&answer->ttft_p90_ms, 1e3 * end->first[1]);
    estimate_include(&answer->ttft_p99_ms, 1e3 * end->first[2]);
    estimate_include(&answer->e2e_p50_ms, 1e3 * end->whole);
    estimate_include(&answer->user_tok_s_p50, question->demand.output_tokens / end->whole);
    if (demand_has_slo(&question->demand))
        estimate_include(&answer->slo_met_pct, end->met_pct);
    if (question->demand.output_tokens > 1) {
        estimate_include(&answer->tpot_p50_ms, 1e3 * end->gap);
        estimate_include(&answer->decode_tok_s_p50, 1 / end->gap);
    }
}

/* A rate that is served fixes the throughput, and with it the cost. */
static void put_served(const struct question *question, struct answer *answer)
{
    struct estimate *speed = &answer->throughput_tok_s;
    double watts_high = answer->avg_power_w.high, watts_low = answer->avg_power_w.low;

    speed->high = speed->value;
    speed->low = fmin(speed->value, answer->capacity_req_s.low * question->demand.output_tokens);
    answer->cost_per_mtok.low = answer->cost_per_mtok.value;
    answer->cost_per_mtok.high = answer->cost_per_mtok.value * speed->value / speed->low;
    answer->j_per_token.low = watts_low / speed->high;
    answer->j_per_token.high = watts_high / speed->low;
    answer->tok_per_j.low = 1 / answer->j_per_token.high;
    answer->tok_per_j.high = 1 / answer->j_per_token.low;
}

static void serve(const struct rate_load *load, struct simulation *simulation,
                  struct answer *answer)
{
    struct tails usual;

    if (tails_of(load, 1, simulation, &usual))
        put_figures(load, simulation, &usual, answer);
    else
        answer->fitness = FITS_NOT_RATE;
}

void predict_rate_values(const struct question *question, struct simulation *simulation,
                         struct answer *answer)
{
    struct rate_load load;

    if (load_begin(question, simulation, &load, answer))
        serve(&load, simulation, answer);
}

/* The simulation of the expected server comes last, so that it is the one that is left. */
void predict_rate(const struct question *question, struct simulation *simulation,
                  struct answer *answer)
{
    struct rate_load load;

    if (!load_begin(question, simulation, &load, answer)) {
        if (answer->fitness == FITS_NOT_MEMORY)
            intervals_put(question, 0, answer);
        return;
    }

    double in_prompts = fmin(1, load.full.running * load.full.occupancy / load.full.seconds);
    struct answer blank = *answer;
    struct doubt doubt = intervals_put(question, in_prompts, &blank);
    double full_gap = load.full.seconds / fmax(1, question->demand.output_tokens - 1);
    struct tails slow = {{INFINITY, INFINITY, INFINITY}, doubt.slow * full_gap, INFINITY, 0},
                 fast = slow;

    if (question->demand.rate < answer->capacity_req_s.value) {
        tails_of(&load, doubt.slow, simulation, &slow);
        tails_of(&load, 1 / doubt.fast, simulation, &fast);
    }
    serve(&load, simulation, answer);
    intervals_put(question, in_prompts, answer);
    if (answer->fitness == FITS_NOT_RATE)
        return;
    include_end(question, &slow, answer);
    include_end(question, &fast, answer);
    put_served(question, answer);
}
