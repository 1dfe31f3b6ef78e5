/* What the whole meter says about one window. */
#pragma once

#include "meter/meter.h"

/* A window of fewer sensor periods than this is mostly its edges. */
enum { LEAST_PERIODS = 4 };

struct reading {
    double joules, error_joules, sampled_watts; /* over the counted sensors; NAN if unknown */
    nanos resolution;
    const char *method;        /* "counter", "samples" or "mixed" */
    char fault[400];           /* or empty */
    const char *steady_sensor; /* a polled gauge that showed no sign of the load, or NULL */
    const char *throttled_by;  /* or NULL */
    double temperature_c;      /* the highest */
    double clock_mhz;          /* the mean */
    json_t *sensors;           /* each sensor's share, with its power trace */
};

/* Waits until the sensors have reported on the window, or are overdue. Free `sensors` afterwards.
 */
void meter_read(const struct meter *meter, nanos from, nanos until, struct reading *reading);

/* A quick look at one sensor, without waiting; NAN where unknown. */
struct activity {
    double watts, busy_pct; /* the mean, and the highest */
};

struct activity channel_activity(struct channel *channel, nanos from, nanos until);
