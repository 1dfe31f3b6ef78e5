/* Reads the TOML of a study or a preset. */
#pragma once

#include "base/memory.h"
#include "study/layer.h"

struct study_file {
    struct layer run;
    ARRAY(struct layer) phases; /* each has a `name` */
};

/* Checks every key. Free the file either way. */
bool study_file_parse(struct slice text, const char *name, struct study_file *file,
                      struct error *error);
void study_file_free(struct study_file *file);
