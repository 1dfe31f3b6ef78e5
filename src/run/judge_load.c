#include "run/judge_load.h"

#include "base/stats.h"
#include "results/verdict.h"

#include <stdlib.h>

/* A server that is offered 5% more than it can do falls behind by 5% of the time that passes. */
#define LEAST_GROWTH 0.05
#define LEAST_RISE_MS 50.0

enum { LEAST_REQUESTS = 12 };

static void judge_cap(json_t *cell, const struct window *window)
{
    size_t waited = 0;

    for (size_t i = 0; i < window->exchanges.count; i++)
        waited += window->exchanges.items[i].free_to_go > window->exchanges.items[i].due;
    if (waited)
        verdict_raise(cell, FLAG_BEHIND_SCHEDULE,
                      "%zu of %zu requests waited for the concurrency cap, for up to %.0f ms",
                      waited, window->exchanges.count, json_get_number(cell, "wait_max_ms"));
}

/* From due to first output, sorted, for so many requests from `first` on. */
static numbers delays_ms(const struct exchange *first, size_t count)
{
    numbers delays = {0};

    for (const struct exchange *exchange = first; exchange < first + count; exchange++)
        if (exchange->outcome.outputs)
            ARRAY_PUSH(delays, to_milliseconds(exchange->outcome.first_output - exchange->due));
    stats_sort(delays.items, delays.count);
    return delays;
}

static void judge_growth(json_t *cell, const struct window *window)
{
    size_t third = window->exchanges.count / 3;
    const struct exchange *first = window->exchanges.items,
                          *last = first + window->exchanges.count - third;
    numbers early = delays_ms(first, third), late = delays_ms(last, third);
    double from = stats_quantile(early.items, early.count, 0.5),
           to = stats_quantile(late.items, late.count, 0.5);

    if (to - from > LEAST_RISE_MS &&
        to - from > LEAST_GROWTH * to_milliseconds(last[third / 2].due - first[third / 2].due) &&
        stats_quantile(late.items, late.count, 0.25) >
            stats_quantile(early.items, early.count, 0.75))
        verdict_raise(cell, FLAG_OVERLOADED,
                      "the wait for a first token grew from %.0f ms in the cell's first third to "
                      "%.0f ms in its last",
                      from, to);
    free(early.items);
    free(late.items);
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
    if (window->overload)
        find_overload(cell, window);
    else if (!order->brief.replay && !order->pace.ramp && window->exchanges.count >= LEAST_REQUESTS)
        judge_growth(cell, window);
}
