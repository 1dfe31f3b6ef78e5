/* For formats that use our field names, and more. */
#pragma once

#include "results/formats/format.h"

/* A new cell with whatever the row has under our names. */
json_t *own_csv_cell(struct entry *entry);
