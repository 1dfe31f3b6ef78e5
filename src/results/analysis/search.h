/* The search for a load: which to try next, and what was found. It goes by the cells alone, so a
 * search that was stopped goes on where it was. */
#pragma once

#include "record/record.h"

struct search_step {
    double load; /* a concurrency or a rate */
    long long repeat;
};

/* `study` is its stored keys, and `cells` those of one variant. False once the search is over. */
bool search_next(const json_t *study, const struct records *cells, struct search_step *step);

/* The summary's `search`: empty unless the study has one. */
json_t *search_describe(const json_t *study, const struct records *cells);

/* Of two variants' searches, the one that found the better load. The first may be NULL. */
json_t *search_better(json_t *first, json_t *second);
