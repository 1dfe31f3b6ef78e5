/* The latest attempt at each cell of a run, and what it means for the cells that are planned. */
#pragma once

#include "study/plan.h"

/* All zeros is empty. */
struct ledger {
    json_t *by_key;
    json_t *too_long; /* the cells whose prompts the server refused or cut */
};

void ledger_note(struct ledger *ledger, json_t *cell);
void ledger_free(struct ledger *ledger);

/* The cell is to run again, so until then it keeps no longer prompt from running. */
void ledger_doubt(struct ledger *ledger, const json_t *cell);

/* NULL if it has never run. */
const json_t *ledger_find(const struct ledger *ledger, const struct planned_cell *planned);

/* A cell with shorter prompts than this one's that the server refused or cut, or NULL. */
const json_t *ledger_obstacle(const struct ledger *ledger, const struct planned_cell *planned);

/* A new list. */
json_t *ledger_cells(const struct ledger *ledger);
