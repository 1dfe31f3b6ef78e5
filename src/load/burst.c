/* burst: N requests released together on open connections, batch after batch. */
#include "base/interrupt.h"
#include "load/load.h"

/* First tokens that pile up unread share one stamp, so a long release stops to read. */
#define READ_WHILE_SENDING MILLISECOND

enum { MOST_SILENT_BATCHES = 3 };

struct batch {
    struct exchange *exchanges;
    size_t size;
    nanos released, last_output;
    size_t failed, excused, unreachable, timed_out;
};

static void prepare(struct target *target, const struct load_order *order, struct window *window,
                    struct batch *batch)
{
    size_t first = window->exchanges.count;

    batch->exchanges = SPOOL_EXTEND(window->exchanges, batch->size);
    for (size_t i = 0; i < batch->size; i++) {
        struct lane *lane = client_lane(target->client, i);
        struct asking asking;

        if (order->unmeasured)
            workload_unmeasured(&target->workload, order->brief.output.mean, &asking);
        else
            workload_measured(&target->workload, &order->brief, first + i, 0, &asking);
        request_prepare(lane, &target->dialect, &asking.question);
        if (order->keeps_answers)
            reply_keep_answer(&lane->reply);
        batch->exchanges[i] = exchange_of(&asking);
        batch->exchanges[i].batch = window->batches;
        batch->exchanges[i].conversation = (int64_t)(first + i);
    }
}

static bool open_lanes(struct client *client, size_t count, struct error *error)
{
    client_poll(client);
    for (size_t i = 0; i < count; i++)
        lane_connect(client_lane(client, i));
    return client_wait(client, error);
}

/* Returns the time from the first send to the last. */
static nanos release(struct client *client, struct batch *batch)
{
    nanos polled = batch->released = clock_now(), now = polled;

    for (size_t i = 0; i < batch->size; i++) {
        if (now - polled > READ_WHILE_SENDING) {
            client_poll(client);
            polled = clock_now();
        }
        lane_send(client_lane(client, i));
        now = later(now, client_lane(client, i)->sent);
    }
    return now - batch->released;
}

static void collect(struct client *client, const struct slo *slo, struct window *window,
                    struct batch *batch)
{
    for (size_t i = 0; i < batch->size; i++) {
        struct exchange *exchange = &batch->exchanges[i];

        window_collect(window, exchange, client_lane(client, i));
        exchange->due = exchange->free_to_go = batch->released;
        batch->last_output = later(batch->last_output, exchange->outcome.last_output);
        batch->failed += exchange->outcome.failure != FAILURE_NONE;
        batch->excused += slo_excuses(slo, &exchange->outcome);
        batch->unreachable += exchange->outcome.failure == FAILURE_CONNECT;
        batch->timed_out += exchange->outcome.failure == FAILURE_TIMEOUT;
    }
    window->most_in_flight = (int64_t)batch->size;
    if (!window->batches++)
        window->start = batch->released;
    if (batch->last_output)
        window->busy += batch->last_output - batch->released;
}

static bool is_enough(const struct load_order *order, const struct window *window,
                      const struct batch *batch)
{
    if (order->requests && (int64_t)window->exchanges.count >= order->requests)
        return true;
    if (order->duration)
        return clock_now() - window->start >= order->duration || batch->failed == batch->size;
    /* One fault makes the cell invalid, so filling its window would only waste hardware time. */
    return !order->requests &&
           (batch->failed > batch->excused || batch->failed == batch->size || !batch->last_output ||
            window->end - window->start >= order->min_window);
}

static nanos unusual(nanos delay, const struct batch *batch)
{
    return delay > usual_delay(batch->size) ? delay : 0;
}

static bool run_burst(struct target *target, const struct load_order *order, struct window *window,
                      struct error *error)
{
    struct client *client = target->client;

    for (int silent_batches = 0;;) {
        struct batch batch = {.size = (size_t)order->concurrency};
        nanos away = client->time.away;

        prepare(target, order, window, &batch);
        if (!interrupt_sleep_until(clock_now() + order->idle_gap, error) ||
            !open_lanes(client, batch.size, error))
            return false;
        if (window->batches && !order->idle_gap)
            window->held_up += unusual(client->time.away - away, &batch);
        window->held_up += unusual(release(client, &batch), &batch);
        if (!client_wait(client, error))
            return false;
        collect(client, &order->slo, window, &batch);
        silent_batches = batch.timed_out == batch.size ? silent_batches + 1 : 0;
        if (is_enough(order, window, &batch) || batch.unreachable == batch.size ||
            silent_batches == MOST_SILENT_BATCHES)
            return true;
    }
}

const struct load_type burst_load = {"burst", run_burst};
