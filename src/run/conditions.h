/* What must stay the same for more cells to join a variant's. */
#pragma once

#include "run/bench.h"

/* A new object of those that the study, opened for comparing, and its inputs decide. */
json_t *conditions_of_study(const struct study *study, const struct inputs *inputs);

/* A new object of those and the ones that the server and the meter show. */
json_t *conditions_of_bench(const struct bench *bench, const json_t *fixed_keys,
                            const json_t *meter);

/* Fails with EXIT_USAGE, naming the first of the conditions that differs in the stored record. */
bool conditions_check_resume(const json_t *now, const json_t *stored, const char *folder,
                             struct error *error);
