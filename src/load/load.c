#include "load/load.h"

#include <stdlib.h>

extern const struct load_type burst_load;

static const struct load_type *const load_types[] = {&burst_load};

const struct load_type *load_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(load_types); i++)
        if (!strcmp(load_types[i]->name, name))
            return load_types[i];
    return NULL;
}

static void count_unmeasured(struct target *target, const struct outcome *outcome)
{
    target->unmeasured_requests++;
    target->unmeasured_tokens += outcome_tokens(outcome);
}

bool load_run(const struct load_type *type, struct target *target, const struct load_order *order,
              struct window *window, struct error *error)
{
    client_poll(target->client); /* settles the clock's offset and finds closed connections */

    nanos began = clock_now(), cpu = clock_thread_cpu(), stepped = target->client->time.stepped;
    *window = (struct window){0};
    bool ran = type->run(target, order, window, error);
    window->elapsed = clock_now() - began;
    window->client_cpu = clock_thread_cpu() - cpu;
    window->clock_stepped = target->client->time.stepped - stepped;
    for (size_t i = 0; ran && order->unmeasured && i < window->exchanges.count; i++)
        count_unmeasured(target, &window->exchanges.items[i].outcome);
    return ran;
}

void window_collect(struct window *window, struct exchange *exchange, struct lane *lane)
{
    struct reply *reply = &lane->reply;

    exchange->outcome = reply->outcome;
    reply->outcome.message = NULL;
    exchange->sent = lane->sent;
    exchange->doubt_first = lane->doubt_first;
    exchange->doubt_later = lane->doubt_later;
    exchange->reused = lane->reused;
    exchange->resent = lane->resent;
    exchange->stamped = lane->stamped;
    exchange->first_gap = window->gaps.count;
    exchange->gap_count = reply->gaps.count;
    ARRAY_RESERVE(window->gaps, window->gaps.count + reply->gaps.count);
    memcpy(window->gaps.items + window->gaps.count, reply->gaps.items,
           reply->gaps.count * sizeof *reply->gaps.items);
    window->gaps.count += reply->gaps.count;
    window->end = later(window->end, exchange->outcome.last_output);
}

void window_free(struct window *window)
{
    for (size_t i = 0; i < window->exchanges.count; i++)
        free(window->exchanges.items[i].outcome.message);
    free(window->exchanges.items);
    free(window->gaps.items);
    *window = (struct window){0};
}

const struct reply *target_ask(struct target *target, const struct dialect *dialect,
                               int64_t max_tokens, struct error *error)
{
    struct asking asking;

    workload_unmeasured(&target->workload, max_tokens, &asking);

    const struct reply *reply = request_generate(target->client, dialect, &asking.question, error);
    if (reply)
        count_unmeasured(target, &reply->outcome);
    return reply;
}
