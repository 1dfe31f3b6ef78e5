/* Rows: the median of each setting's valid repeats. */
#pragma once

#include "base/json.h"

/* `cells` holds the latest attempt at each cell. A setting with no valid repeat has no row. */
json_t *rows_from_cells(const json_t *cells);

/* A new list, by run, variant and phase in the order in which they ran, setting and repeat. */
json_t *records_sorted(const json_t *records);

/* The same for one variant, with its phases in its study's order: a cell that ran again is stored
 * last, and would take its phase with it. */
json_t *records_sorted_as_planned(const json_t *records, const json_t *variant);
