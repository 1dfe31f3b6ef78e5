/* Several sources as one run folder. Each cell keeps its run_id, source and origin. */
#pragma once

#include "base/json.h"

/* Fails with EXIT_USAGE if the folder holds a run already. Says what it wrote through `notices`. */
bool merge_sources(const json_t *paths, const char *folder, const struct notices *notices,
                   struct error *error);
