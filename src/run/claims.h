/* What is said of a variant by its keys and its server, in their own words, for the predictor. */
#pragma once

#include "study/study.h"

/* A new object: `models`, a list of files and names with the surest first, and `hardware`,
 * `engine`, `quant`, `topology`, `devices`, `nodes` and `is_served`. `record` is the variant's,
 * once its server has answered, or NULL. */
json_t *claims_of_variant(const struct study *variant, const json_t *record);

/* A new object with `models`, `engine` and `topology`; or NULL unless tokdyno starts the server,
 * and its engine gives whole heads to each tensor rank. */
json_t *claims_of_split(const struct study *variant);
