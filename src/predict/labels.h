/* From the labels of results to setups. For evidence.c. */
#pragma once

#include "predict/evidence.h"

struct labels {
    const struct catalogue *catalogue;
    struct stand_in stand_in;
    bool one_model, one_hardware, one_engine; /* among the rows that state any */
    json_t *seen;                             /* for each set of labels, what became of it */
    ARRAY(struct setup) setups;
};

void labels_open(struct labels *labels, const struct catalogue *catalogue, const json_t *rows,
                 const struct stand_in *stand_in);
void labels_close(struct labels *labels);

/* Returns NULL, or why the row is of nothing known. What it had to assume becomes a key of
 * `assumed`. */
const char *labels_resolve(struct labels *labels, const json_t *row, struct setup *setup,
                           json_t *assumed);
