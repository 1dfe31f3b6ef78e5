/* From a planned cell to the order that a load carries out. */
#pragma once

#include "run/bench.h"

/* Has the server count whatever the cell's prompts need. Fails if interrupted, or if the prompt
 * file gives no lengths. */
bool order_make(struct bench *bench, const struct planned_cell *planned, struct load_order *order,
                struct error *error);
