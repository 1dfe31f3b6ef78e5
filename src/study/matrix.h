/* A study's variants: its [[variant]] tables crossed with its [matrix], less the excluded ones. */
#pragma once

#include "study/study_file.h"

enum { MOST_VARIANTS = 10000 };

/* A layer for each, with its name as `variant`. A study with neither table has one, "default". A
 * flag takes the place of a matrix key's values. Fails with EXIT_USAGE. */
bool matrix_cross(const struct study_file *file, const struct layer *flags, layers *variants,
                  struct error *error);
