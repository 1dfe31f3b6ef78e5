/* The summary: what summary.json holds, and what every view is made from. */
#pragma once

#include "base/json.h"

/* {"format", "study", "variants", "cells", "rows", "hypotheses", "search"}. Borrows its arguments.
 */
json_t *summary_new(const json_t *study, const json_t *variants, const json_t *cells);

/* Reads run folders, their run.sqlite or their summary.json, told apart by content, and keeps the
 * cells that pass every filter. Fails with EXIT_USAGE. */
json_t *summary_read(const json_t *paths, const json_t *filters, struct error *error);

/* Cells or rows as CSV: the metric table's fields, then the `extra` names. */
void summary_add_csv(struct buffer *out, const json_t *records, const json_t *extra);
