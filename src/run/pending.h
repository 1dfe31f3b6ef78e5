/* Which of a sweep's cells are still to be run, and in what order. */
#pragma once

#include "run/sweep.h"

enum { REASON_SIZE = 160 };

/* Whether a cut or a shorter prompt's fate rules it out; if so, says why. */
bool pending_is_to_skip(const struct sweep *sweep, const struct planned_cell *planned,
                        char reason[REASON_SIZE]);

/* Whether it is as heavy as the load under which a server was lost. */
bool pending_is_risky(const struct sweep *sweep, const struct planned_cell *planned);

/* Cells that have never run come before retries, so that --max-cells always gets further, and both
 * before the risky ones. Returns the number that stay. */
size_t pending_choose(struct sweep *sweep);
