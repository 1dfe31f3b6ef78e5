/* A question with lists: a cell for each combination. With a plan, only the configurations that
 * meet its limits, the best first. */
#pragma once

#include "predict/evidence.h"

enum { MOST_PREDICTED_CELLS = 20000 };

/* NAN is no limit. */
struct limits {
    double min_decode_tok_s, min_throughput_tok_s, max_ttft_ms, max_perplexity_loss_pct, max_watts;
    double max_price;
};

/* Each list may be NULL: for the default, or in a plan for all that are usual. */
struct survey {
    struct wish wish; /* but for the lists */
    struct demand demand;
    const json_t *hardware, *engines, *quants, *topologies, *input_tokens, *output_tokens, *users;
    const struct evidence *calibration; /* or NULL */
    const char *order;                  /* price, cost or efficiency; NULL if it is no plan */
    struct limits limits;
    const struct notices *notices;
};

/* A new summary. A plan's has "plan": how many were "tried", and for each reason how many of them
 * "fell" to it. Fails with EXIT_USAGE. */
json_t *survey_answer(const struct catalogue *catalogue, const struct survey *survey,
                      struct error *error);
