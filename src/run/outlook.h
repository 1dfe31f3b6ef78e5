/* What is predicted of cells before they run. */
#pragma once

#include "run/foresight.h"

struct extreme {
    const struct planned_cell *cell; /* NULL if no cell's speed is predicted */
    struct predicted speed;
};

/* Of one variant's cells, from which it borrows. */
struct outlook {
    struct extreme slowest, fastest;
    struct predicted seconds;
    size_t timed; /* the cells that those seconds cover; 0 in a search */
    size_t misfits;
    char misfit[PREDICTOR_TEXT]; /* why the last of them does not fit */
    bool assumes_prompts;
};

/* Of several variants. All zeros is empty. */
struct outlook_total {
    size_t variants, timed;
    struct predicted seconds;
};

/* Returns whether anything is predicted. The cells are counted into `total`, unless it is NULL. */
bool outlook_make(const struct foresight *foresight, const plan *cells, struct outlook *outlook,
                  struct outlook_total *total);

/* What is predicted, its slowest and its fastest cell, and their duration, in a sentence. */
void outlook_add_sentence(struct buffer *out, const struct foresight *foresight,
                          const struct outlook *outlook);

/* Adds nothing unless there are several variants, and a duration. */
void outlook_add_total(struct buffer *out, const struct outlook_total *total);

/* Gives that sentence as a notice; or else why there is none, unless `has_excused` already. */
void outlook_announce(const struct foresight *foresight, const plan *cells,
                      const struct notices *notices, bool *has_excused);
