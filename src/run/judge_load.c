#include "run/judge_load.h"

#include "base/stats.h"
#include "results/verdict.h"

#include <math.h>
#include <stdlib.h>

/* A server that is offered 5% more than it can do falls behind by 5% of the time that passes. */
#define LEAST_GROWTH 0.05
#define LEAST_RISE_MS 50.0

enum { LEAST_REQUESTS = 12 };

static void judge_cap(json_t *cell, const struct window *window)
{
    size_t waited = 0;

    for (size_t i = 0; i < window->exchanges.count; i++)
        waited += window_exchange(window, i)->free_to_go > window_exchange(window, i)->due;
    if (waited)
        verdict_raise(cell, FLAG_BEHIND_SCHEDULE,
                      "%zu of %zu requests waited for the concurrency cap, for up to %.0f ms",
                      waited, window->exchanges.count, json_get_number(cell, "wait_max_ms"));
}

/* Of one part of a cell. */
struct delays {
    double lower_ms, median_ms, upper_ms; /* quartiles, from due to first output */
    nanos middle;                         /* when its middle request was due */
};

/* `places` are in the window. */
static struct delays delays_of(const struct window *window, const size_t *places, size_t count)
{
    numbers values = {0};

    for (size_t i = 0; i < count; i++) {
        const struct exchange *exchange = window_exchange(window, places[i]);

        ARRAY_PUSH(values, to_milliseconds(exchange->outcome.first_output - exchange->due));
    }
    stats_sort(values.items, count);

    struct delays delays = {
        stats_quantile(values.items, count, 0.25), stats_quantile(values.items, count, 0.5),
        stats_quantile(values.items, count, 0.75), window_exchange(window, places[count / 2])->due};
    free(values.items);
    return delays;
}

/* Random arrivals clump. Between the first third of n and the last, two standard deviations of the
 * queue that this alone builds are about the root of n, for Poisson gaps. */
static double rise_by_chance_ms(size_t conversations, const struct load_order *order)
{
    double rate = order->pace.rate / (double)brief_turns(&order->brief);
    return 1e3 * sqrt((double)conversations / order->pace.burstiness) / rate;
}

static void compare_thirds(json_t *cell, struct delays early, struct delays late, double chance_ms)
{
    double rise = late.median_ms - early.median_ms;

    if (rise > fmax(LEAST_RISE_MS, chance_ms) &&
        rise > LEAST_GROWTH * to_milliseconds(late.middle - early.middle) &&
        late.lower_ms > early.upper_ms)
        verdict_raise(cell, FLAG_OVERLOADED,
                      "the wait for a first token grew from %.0f ms in the cell's first third to "
                      "%.0f ms in its last",
                      early.median_ms, late.median_ms);
}

/* Later turns are left out: their prompts are longer, so they wait longer on any server. */
static void judge_growth(json_t *cell, const struct window *window, const struct load_order *order)
{
    ARRAY(size_t) answered = {0};

    for (size_t i = 0; i < window->exchanges.count; i++)
        if (!window_exchange(window, i)->turn && window_exchange(window, i)->outcome.outputs)
            ARRAY_PUSH(answered, i);

    size_t third = answered.count / 3;
    if (answered.count >= LEAST_REQUESTS)
        compare_thirds(cell, delays_of(window, answered.items, third),
                       delays_of(window, answered.items + answered.count - third, third),
                       rise_by_chance_ms(answered.count, order));
    free(answered.items);
}

static void find_overload(json_t *cell, const struct window *window)
{
    double served = json_get_number(cell, "request_rate");
    struct buffer reason = {0};

    if (window->overload == OVERLOAD_CONNECTIONS)
        buffer_printf(&reason,
                      "the load was stopped with %lld requests in flight, the most that this "
                      "process can hold",
                      (long long)window->most_in_flight);
    else
        buffer_printf(&reason, "the load was stopped with %lld or more requests waiting",
                      (long long)window->backlog);
    if (served > 0)
        buffer_printf(&reason, "; the server had finished %.3g a second", served);
    verdict_raise(cell, FLAG_OVERLOADED, "%s", reason.data);
    verdict_find(cell, "overloaded", reason.data);
    buffer_free(&reason);
}

void judge_schedule(json_t *cell, const struct window *window, const struct load_order *order)
{
    if (!json_get_text(cell, "arrivals"))
        return;
    judge_cap(cell, window);
    if (json_list_has(json_object_get(cell, "flags"), verdicts[FLAG_CLIENT_BOUND].name))
        return; /* the queue may be the client's own, and a finding is never run again */
    if (window_was_overloaded(window))
        find_overload(cell, window);
    else if (!order->brief.replay && !order->pace.ramp)
        judge_growth(cell, window, order);
}
