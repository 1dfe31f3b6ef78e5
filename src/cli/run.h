/* Shared by `run` and `demo`. */
#pragma once

#include "study/study.h"

/* Runs the study with progress, prints its report, and returns the exit code. */
int run_and_report(const struct study *study, const json_t *redo, struct error *error);
