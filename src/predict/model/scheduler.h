/* The scheduler of one replica, step by step, under requests that come at random times: continuous
 * batching, prompts in chunks or first, and a paged cache that sets the newest request aside when
 * it is full. The arrivals are seeded, so one question always gets one answer. */
#pragma once

#include "predict/model/memory.h"
#include "predict/model/passes.h"

enum {
    MOST_RUNNING = 4096, /* engines allow fewer */
    MOST_MEASURED = 12000,
    MOST_SIMULATED = MOST_MEASURED + 3 * MOST_RUNNING,
    KNOWN_PASSES = 4096,
};

/* In seconds. */
struct simulated_request {
    double arrived, first, last;
    double steps; /* private: those that it has had, less the scheduler's count while it runs */
};

struct known_pass {
    struct batch batch;
    double seconds, joules;
};

/* Large, so the caller provides it zeroed, and sets `wanted`. */
struct simulation {
    size_t wanted;      /* requests to measure, at most MOST_MEASURED */
    size_t from, until; /* the measured ones; those before and after fill and keep the load */
    double joules;      /* of one device, between the arrivals of `from` and `until` */
    double ending_rate; /* at which the measured ones ended */
    double mean_users;  /* in a step */
    double most_running, most_held, preemptions;
    bool has_queued;  /* a request waited for a slot or for memory */
    double full_rate; /* what the replica ends with a full cache, kept for the caller; or 0 */
    struct simulated_request requests[MOST_SIMULATED + 1];

    /* private */
    struct question replica;
    size_t wanted_before;
    struct known_pass passes[KNOWN_PASSES];
    double sorted[MOST_MEASURED];
};

/* The most that a replica runs at once, whatever the memory. */
double scheduler_slots(const struct demand *demand);

/* Forgets the passes and the `full_rate` of an earlier question, unless its replica was the same.
 */
void simulation_prepare(struct simulation *simulation, const struct question *question);

/* `rate` is the replica's, and about `in_flight` requests will be there at once. False if the bound
 * on its steps was reached, which only a queue without end does. */
bool simulate(const struct question *question, const struct sizes *sizes, double rate,
              double in_flight, struct simulation *simulation);
