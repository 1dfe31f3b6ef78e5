/* What --dry-run prints: the study's keys, and its cells in order. */
#pragma once

#include "study/plan.h"

void dry_run_write(const struct study *study, const plan *cells, struct buffer *out);
