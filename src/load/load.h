/* When requests leave. A load runs one window and returns what happened to each request. */
#pragma once

#include "workload/workload.h"

/* Everything needed to ask one server for tokens. */
struct target {
    struct client *client;
    struct dialect dialect;
    struct workload workload;
    long long unmeasured_requests, unmeasured_tokens; /* so that server counters can be matched */
};

struct load_order {
    int64_t concurrency, output_tokens;
    uint64_t first_prompt;
    nanos idle_gap;
    bool unmeasured;

    /* The first of these that is set and reached ends the load; without them, min_window does. */
    int64_t requests;
    nanos duration, min_window;
};

struct exchange {
    struct outcome outcome;
    char id[48];
    const char *prompt_id;
    int64_t batch;
    nanos due, sent; /* `sent` is 0 if it never left */
    nanos doubt_first, doubt_later;
    size_t first_gap, gap_count; /* in the window's gaps */
    bool reused, resent, stamped;
};

struct window {
    ARRAY(struct exchange) exchanges;
    ARRAY(uint32_t) gaps; /* microseconds */
    int64_t batches;
    nanos start, end; /* first send, last output; 0 if there was none */
    nanos busy;       /* the time that throughput is over */
    nanos held_up;    /* by which the client's own delays stretched the window */
    nanos clock_stepped, client_cpu, elapsed;
};

struct load_type {
    const char *name;
    /* Fails only when interrupted. */
    bool (*run)(struct target *target, const struct load_order *order, struct window *window,
                struct error *error);
};

const struct load_type *load_named(const char *name);

/* Runs the load and notes what the client itself did meanwhile. Free the window either way. */
bool load_run(const struct load_type *type, struct target *target, const struct load_order *order,
              struct window *window, struct error *error);

/* Moves the outcome of a lane's request into an exchange of the window. */
void window_collect(struct window *window, struct exchange *exchange, struct lane *lane);
void window_free(struct window *window);

/* One short unmeasured request on lane 0, in the given dialect. NULL if interrupted. */
const struct reply *target_ask(struct target *target, const struct dialect *dialect,
                               int64_t max_tokens, struct error *error);
