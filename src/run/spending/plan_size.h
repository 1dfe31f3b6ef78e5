/* The tokens that planned cells will use, and their price, as far as the study tells. No I/O. */
#pragma once

#include "study/input_files.h"

struct plan_size {
    /* Of the fewest requests that the cells can make, with every reply at its full length. */
    double prompt_tokens, output_tokens;
    double cost;          /* of those; NAN if a variant has no prices */
    double likely_tokens; /* where time ends a cell, at a usual speed; infinite for a search */
    bool is_timed;        /* so the server's speed decides how many requests there are */
    bool has_images;      /* whose tokens are in likely_tokens alone, at a usual number */
    bool guesses_lengths; /* some prompts or replies have the length that a file gives them */
};

/* The least length of a cell that time ends; 0 for any other. */
double plan_size_seconds(const struct planned_cell *cell);

void plan_size_add(struct plan_size *size, const struct planned_cell *cell,
                   const struct input_files *inputs);
