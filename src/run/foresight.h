/* What the predictor expects of one variant's cells. */
#pragma once

#include "run/predictor.h"
#include "study/plan.h"

enum { ASSUMED_PROMPT_TOKENS = 50 }; /* about those of a built-in prompt in a chat template */

/* All zeros expects nothing. */
struct foresight {
    const struct predictor *predictor;
    const struct prospect *prospect; /* NULL if predictions are off */
    double slots, context_tokens;    /* INFINITY if unknown */
    bool speculates;
};

/* `predictor` may be NULL, here and below. `record` is the variant's, once its server has answered,
 * or NULL. `slots` is 0 if unknown. */
struct foresight foresight_of(const struct predictor *predictor, const struct study *variant,
                              const json_t *record, long long slots);

static inline bool foresight_is_known(const struct foresight *foresight)
{
    return foresight->prospect && foresight->prospect->is_known;
}

/* Why nothing is predicted, where that is of use; or NULL. */
static inline const char *foresight_excuse(const struct foresight *foresight)
{
    const struct prospect *prospect = foresight->prospect;
    return prospect && !prospect->is_known && *prospect->text ? prospect->text : NULL;
}

/* Whether the variant's server could not start with its topology; if so, says why. */
bool foresight_refuses(const struct predictor *predictor, const struct study *variant,
                       char why[PREDICTOR_TEXT]);

/* The seconds that so many requests take, as many at once as the batch and the slots allow. NAN if
 * unknown; then `why`, unless it is NULL, may say more. */
struct predicted foresight_seconds(const struct foresight *foresight, struct batch batch,
                                   double requests, char why[PREDICTOR_TEXT]);

/* The same for one batch of a cell that has not run. */
struct predicted foresight_batch_seconds(const struct foresight *foresight,
                                         const struct planned_cell *cell, char why[PREDICTOR_TEXT]);

/* The tokens a second of so many tokens in that time. */
struct predicted foresight_speed(double tokens, struct predicted seconds);

/* "130 tok/s (90% interval 100 to 170)". */
void foresight_add_speed(struct buffer *out, struct predicted speed);
