/* Reads the TOML of a study or a preset. */
#pragma once

#include "base/json.h"

/* Puts each checked key of [run] in `values`, and its "name:line" in `places`. */
bool study_file_parse(struct slice text, const char *name, json_t *values, json_t *places,
                      struct error *error);
