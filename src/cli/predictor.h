/* Joins src/predict to a run, which knows only the table in run/predictor.h. */
#pragma once

#include "cli/prospect.h"
#include "study/study.h"

struct run_predictor {
    struct predictor table;

    /* private */
    struct catalogue catalogue;
    ARRAY(struct set_prospect *) prospects;
    json_t *by_claims; /* places in that list; variants are many, and model files slow to read */
};

/* NULL, with a notice, if a catalogue cannot be read: that must not cost a run. Close it either
 * way.
 */
const struct predictor *predictor_open(struct run_predictor *predictor, const struct study *study,
                                       const struct notices *notices);
void predictor_close(struct run_predictor *predictor);
