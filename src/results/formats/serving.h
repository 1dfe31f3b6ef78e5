/* What the results of load generators have in common. */
#pragma once

#include "results/formats/format.h"

/* Sets the load from a cell's `rate` and `concurrency`. With neither, all requests left at once. */
void serving_put_load(json_t *cell, const char *arrivals);

/* The name of a schedule whose gaps follow a gamma law of that shape; NAN is infinity. */
void serving_put_gamma_load(json_t *cell, double burstiness);
void serving_put_trace_load(json_t *cell);

/* Sets n_requests from those that succeeded and n_errors. */
void serving_put_requests(json_t *cell, double succeeded);

/* Sets the decode speed from the median time per token. */
void serving_put_decode_speed(json_t *cell);

/* Takes one of our latencies, such as "ttft". `pattern` has a * for each of the tool's `names` of
 * the mean, the median, p90, p99 and the maximum. */
void serving_take_latency(struct entry *entry, const char *pattern, const char *const names[5],
                          const char *ours, double to_ms, json_t *cell);

/* A new object with the texts that the entry has under these names, which end with NULL. */
json_t *serving_settings(struct entry *entry, const char *const *names);
