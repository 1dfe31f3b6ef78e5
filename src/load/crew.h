/* The shares of one load that this process runs, each on a thread and a client of its own. */
#pragma once

#include "load/load.h"

/* One of the servers that take the load, as the probe found it. */
struct endpoint {
    struct url url;
    struct dialect dialect;
    bool drops_idle, lingers; /* as in struct client */
};

/* Share number N runs in process N % processes, and loads endpoint N % endpoint_count. Every
 * pointer in a task, however deep, needs its lines in mpi/parcel.c. */
struct task {
    const struct load_type *type;
    struct load_order order;
    const struct workload *workload;
    struct client_settings settings;
    struct endpoint *endpoints;
    size_t endpoint_count, shares, processes;
    nanos lead; /* as in struct share */
};

struct crew {
    /* Set these before the start. */
    size_t process;
    nanos clock_ahead; /* of the first process's */

    struct board board;

    /* private */
    ARRAY(struct member *) members;
    atomic_size_t working;
    const struct task *task;
    struct unanswered *unanswered; /* by endpoint */
};

/* Finish the crew either way. */
bool crew_start(struct crew *crew, const struct task *task, struct error *error);

static inline bool crew_is_working(const struct crew *crew)
{
    return crew->working > 0;
}

/* Takes a copy of the board on its way to other processes. Notes in this process's posts whether it
 * has unanswered requests, and learns the same from the rest. */
void crew_trade_unanswered(struct crew *crew, struct post *posts);

/* Waits for the shares, and adds their windows to `window`, on the first process's clock. Fails
 * only when interrupted. */
bool crew_finish(struct crew *crew, struct window *window, struct error *error);

/* Ends this process's shares as Ctrl-C would, and waits for them. */
void crew_call_off(const struct crew *crew);
