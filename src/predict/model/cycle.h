/* The scheduler in closed form, for a fixed number of users. In one cycle, each running user of a
 * replica has its prompt read and its output made. */
#pragma once

#include "predict/model/passes.h"

struct cycle {
    double running;   /* users that the scheduler keeps at work, on average */
    double seconds;   /* from when a request may start until its last token */
    double joules;    /* of one device */
    struct pass step; /* with no prompt in it */
    double first;     /* to the first token, with no other prompt ahead */
    double occupancy; /* by which one prompt delays the other users */
    double sharing;   /* prompts that are read in one pass */
    double arriving;  /* other prompts that come while one waits for its pass, on average */
};

/* Of at most `admitted` users, which is what slots and memory allow. */
struct cycle cycle_of(const struct question *question, const struct sizes *sizes, double admitted);

/* Under a queue the next request is ready for its step, unless it needs its slot to get ready. */
void cycle_add_queue(struct cycle *cycle, const struct question *question,
                     const struct sizes *sizes, double waiting);

/* In seconds. */
struct latencies {
    double first, gap, whole;
};

/* Of the request at that quantile of the time to the first token. Serving all the `users` of a
 * replica once takes that many `cycles`. */
struct latencies cycle_latencies(const struct question *question, const struct cycle *cycle,
                                 double users, double cycles, double quantile);
