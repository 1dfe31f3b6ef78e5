/* The attempt that counts at each cell of a variant, and what it means for the planned cells. */
#pragma once

#include "record/groups.h"
#include "record/status.h"
#include "study/plan.h"

/* All zeros is empty. */
struct attempts {
    struct record_map by_key;
    struct record_map too_long; /* the cells whose prompts the server refused or cut */
    json_t *settled;            /* the keys of those that this invocation has dealt with */
    json_t *failed_redos;       /* and of those whose earlier attempt stays, as the better one */
};

/* What has become of planned cells. */
struct cell_tally {
    size_t valid, invalid, missing;
    size_t wrong;                  /* of the invalid, those that stay for their wrong answers */
    size_t findings[STATUS_OTHER]; /* the others, by status */
    size_t failed_redos;           /* cells whose earlier attempt stays, as the better one */
    bool has_postponed;            /* some were skipped for lack of time */
};

/* A cell that `is_settled` has had its turn; any other may be run again. */
void attempts_add(struct attempts *attempts, const struct record *cell, bool is_settled);
void attempts_free(struct attempts *attempts);

/* The cell is to run again, so until then it keeps no longer prompt from running. */
void attempts_doubt(struct attempts *attempts, const struct record *cell);

/* NULL if it has never run. */
const struct record *attempts_find(const struct attempts *attempts,
                                   const struct planned_cell *planned);

/* A cell with shorter prompts than this one's that the server refused or cut, or NULL. */
const struct record *attempts_obstacle(const struct attempts *attempts,
                                       const struct planned_cell *planned);

/* Under until_saturated: whether a lower concurrency has shown that this cell would add nothing. */
bool attempts_show_saturation(const struct attempts *attempts, const struct planned_cell *planned);

bool attempts_is_settled(const struct attempts *attempts, const struct record *cell);
bool attempts_any_valid(const struct attempts *attempts);

static inline const struct records *attempts_cells(const struct attempts *attempts)
{
    return attempts->by_key.records;
}

struct cell_tally attempts_tally(const struct attempts *attempts, const plan *cells);
void cell_tally_add(struct cell_tally *sum, const struct cell_tally *part);
