/* One host's part of a study: its share of the variants, and the canary that all hosts run. */
#pragma once

#include "study/study.h"

#define CANARY_NAME "canary"

struct shard {
    long long number, count; /* from 1; both 0 if the study is run whole */
    size_t whole;            /* the variants of all shards together */
    size_t canary;           /* the one of those whose server runs the canary */
    ARRAY(size_t) share;     /* likewise, ascending */
};

const struct shard *study_shard(const struct study *study);

/* As study_open_variant, but `index` counts the variants of all shards. */
bool study_open_of_whole(const struct study *study, size_t index, struct fitting fitting,
                         struct study *variant, struct error *error);

/* A new text that is equal for variants with the same model, quantisation, engine, topology and
 * devices. These inherit each other's cuts. */
json_t *study_fit_group(const struct study *variant);
