/* What is recorded about the thing measured, and whether a folder's cells measured the same. */
#pragma once

#include "run/bench.h"

/* The study's keys as they are stored: with every secret masked. */
json_t *variant_public_study(const struct study *study);

/* Sets the bench's labels and variant record, from the study, the probe and the meter. */
void variant_describe(struct bench *bench);

/* Fails with EXIT_USAGE, naming the first condition that differs. With `keys_only`, needs nothing
 * but the study and the prompts. */
bool variant_check_resume(const struct bench *bench, const json_t *stored, bool keys_only,
                          struct error *error);

/* Carries over what was measured once, and the running totals. */
void variant_inherit(struct bench *bench, const json_t *stored);

/* Brings the totals of unmeasured work up to date. */
void variant_count_unmeasured(struct bench *bench);
