/* From the labels of results to setups. */
#pragma once

#include "base/memory.h"
#include "predict/catalogue/setup.h"
#include "record/summary.h"

/* What the user asks about. It stands in for labels that the rows lack, or that the catalogue does
 * not know and all rows share. Any of the spec's names may be NULL. */
struct label_defaults {
    struct setup_spec spec;
    double input_tokens; /* or NAN */
    double slots;        /* or 0 */
};

struct labels {
    const struct catalogue *catalogue;
    struct label_defaults defaults;
    bool one_model, one_hardware, one_engine; /* among the rows that state any */
    json_t *seen;                             /* for each set of labels, what became of it */
    ARRAY(struct setup) setups;
};

void labels_open(struct labels *labels, const struct catalogue *catalogue,
                 const struct records *rows, const struct label_defaults *defaults);
void labels_close(struct labels *labels);

/* Returns NULL, or why the row is of nothing known. What it had to assume becomes a key of
 * `assumed`. */
const char *labels_resolve(struct labels *labels, const struct record *row, struct setup *setup,
                           json_t *assumed);
