/* closed: N users, each of whom sends again as soon as a reply has ended. */
#include "load/flow.h"

static bool run_closed(struct target *target, const struct load_order *order, struct window *window,
                       struct error *error)
{
    return flow_run(target, order, (struct arrivals){.count = load_conversations(order)}, window,
                    error);
}

const struct load_type closed_load = {"closed", run_closed};
