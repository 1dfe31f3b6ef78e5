/* What a plan tries, and which of it meets the limits. For survey.c. */
#pragma once

#include "predict/survey.h"

/* New lists of names. The formats are the engine's usual ones; NULL for a GGUF file, which has its
 * own. */
json_t *planner_hardware(const struct catalogue *catalogue);
json_t *planner_quants(const struct setup *system);
json_t *planner_topologies(void);

/* Whether the engine, which may be NULL for its usual one, runs on that catalogue device. */
bool planner_may_pair(const struct catalogue *catalogue, const char *hardware, const char *engine);

/* Keeps the configurations whose every cell meets the limits. Each cell gains `meets_limits`:
 * "surely" if the bad end of every interval does too, or else "probably". */
json_t *planner_summary(const struct survey *survey, const json_t *cells);
