/* What watches a deployment while it serves: the power meter, and the monitor of its metrics and
 * memory. */
#pragma once

#include "meter/meter.h"
#include "run/progress_hooks.h"
#include "server/monitor/monitor.h"
#include "study/plan.h"

/* Set the first two members, and leave the others zero. */
struct instruments {
    struct deployment *deployment;
    const struct progress_hooks *hooks;

    struct meter meter;
    struct server_monitor monitor;
    double idle_watts; /* once they are open; NAN if unknown */
    double idle_error_watts;

    /* private */
    process_ids server_processes;
};

/* Around a whole run. A meter that is started through sudo starts before the first server does,
 * and runs until the end, because sudo's ticket lasts only minutes. */
void instruments_begin_run(const struct study *study);
void instruments_end_run(void);

/* For a deployment that is connected. Close them either way. */
bool instruments_open(struct instruments *instruments, struct error *error);
void instruments_close(struct instruments *instruments);

/* Finds the period of any gauge. Then measures `idle_watts`, unless that is known. */
bool instruments_calibrate(struct instruments *instruments, struct error *error);

/* The phase's minimum window, grown to what the sensors need unless the user set it. */
nanos instruments_min_window(const struct instruments *instruments, const struct phase *phase);

/* The unmeasured load that keeps idle time out of a slow sensor's readings of a window. */
struct padding {
    nanos before, after;
};

struct padding instruments_padding(const struct instruments *instruments,
                                   const struct phase *phase);

/* Adds energy, memory and the server's activity to the observation of the window that has just
 * ended. Returns each sensor's share of the energy, or NULL. */
struct records *instruments_observe(struct instruments *instruments, struct observation *seen);
