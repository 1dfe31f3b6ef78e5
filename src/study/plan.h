/* The cells of a study, in the order in which they run. */
#pragma once

#include "base/memory.h"
#include "study/study.h"

#include <stdint.h>

enum { MOST_CELLS = 100000 };

struct planned_cell {
    long long repeat, output_tokens, concurrency;
    double idle_gap_s; /* NAN without that axis */
    uint64_t seed;     /* depends on the study's seed and this cell alone */
};

typedef ARRAY(struct planned_cell) plan;

/* Repeat after repeat, each shuffled, so that drift cannot line up with a setting. */
bool plan_make(const struct study *study, plan *cells, struct error *error);

/* The fields that say which cell this is. */
json_t *plan_cell_record(const struct study *study, const struct planned_cell *cell);

/* The requests that end the cell, or 0 if time does. */
long long plan_cell_requests(const struct study *study, const struct planned_cell *cell);
