/* What is predicted of cells before they run, in a sentence. */
#pragma once

#include "run/foresight.h"

/* Of several variants. All zeros is empty. */
struct outlook {
    size_t variants, timed; /* the second are those whose duration is predicted */
    struct predicted seconds;
};

/* Counts a variant's cells in. `sentence` gets their slowest and fastest speed and their duration,
 * and the result is true; or else it gets why there is no prediction, or nothing. */
bool outlook_add(struct outlook *outlook, const struct foresight *foresight, const plan *cells,
                 struct buffer *sentence);

/* Says the same of the cells that are about to run. `has_excused` keeps the reasons for having no
 * prediction to one. */
void outlook_announce(const struct foresight *foresight, const plan *cells,
                      const struct notices *notices, bool *has_excused);

/* Adds nothing unless there are several variants, and a duration. */
void outlook_add_total(const struct outlook *outlook, struct buffer *sentence);
