/* trace: requests leave when those of a recorded trace did, and have their lengths. */
#include "load/flow.h"

struct cursor {
    const struct arrival *next;
    double speed;
};

static nanos next_arrival(void *context)
{
    struct cursor *cursor = context;
    return from_seconds(to_seconds(cursor->next++->offset) / cursor->speed);
}

static bool run_trace(struct target *target, const struct load_order *order, struct window *window,
                      struct error *error)
{
    const struct replay *replay = order->brief.replay;
    struct cursor cursor = {replay->arrivals.items, order->trace_speed};
    struct arrivals arrivals = {replay->arrivals.count, 0, next_arrival, &cursor};

    if (order->requests && (uint64_t)order->requests < arrivals.count)
        arrivals.count = (uint64_t)order->requests;
    return flow_run(target, order, arrivals, window, error);
}

const struct load_type trace_load = {"trace", run_trace, .is_scheduled = true};
