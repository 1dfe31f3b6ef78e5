#include "cli/predictor.h"

#include "predict/model/words.h"

#include <math.h>
#include <stdlib.h>

typedef void prospect_maker(const struct catalogue *, const json_t *, struct set_prospect *);

static const struct prospect *recall(struct run_predictor *predictor, const json_t *claims,
                                     prospect_maker *make)
{
    struct buffer key = {0};

    json_write(&key, claims, 0);
    if (!json_object_get(predictor->by_claims, key.data)) {
        struct set_prospect *made = memory_zeroed(1, sizeof *made);

        make(&predictor->catalogue, claims, made);
        json_put_integer(predictor->by_claims, key.data, (long long)predictor->prospects.count);
        ARRAY_PUSH(predictor->prospects, made);
    }

    long long place = json_get_integer(predictor->by_claims, key.data);
    buffer_free(&key);
    return &predictor->prospects.items[place]->prospect;
}

static bool refuses(void *context, const json_t *claims, char why[PREDICTOR_TEXT])
{
    memcpy(why, recall(context, claims, prospect_of_split)->text, PREDICTOR_TEXT);
    return *why;
}

static const struct prospect *find(void *context, const json_t *claims)
{
    return recall(context, claims, prospect_of_variant);
}

static struct predicted seconds(const struct prospect *prospect, const struct batch *batch,
                                char why[PREDICTOR_TEXT])
{
    struct question question = ((const struct set_prospect *)prospect)->question;
    struct demand *demand = &question.demand;
    double tokens = batch->users * batch->output_tokens;
    struct answer answer;

    demand->users = batch->users;
    demand->input_tokens = batch->input_tokens;
    demand->output_tokens = batch->output_tokens;
    demand->in_bursts = batch->is_burst;
    demand->accept_len = batch->accept_len;
    demand->draft_tokens = batch->draft_tokens;
    predict(&question, &answer);

    const struct estimate *speed = &answer.throughput_tok_s;
    if (why && answer.fitness == FITS_NOT_MEMORY)
        words_of_fitness(&question, &answer, why, PREDICTOR_TEXT);
    if (!(speed->low > 0 && isfinite(speed->high)))
        return (struct predicted){NAN, NAN, NAN};
    return (struct predicted){tokens / speed->value, tokens / speed->high, tokens / speed->low};
}

const struct predictor *predictor_open(struct run_predictor *predictor, const struct study *study,
                                       const struct notices *notices)
{
    struct error error;

    *predictor =
        (struct run_predictor){{predictor, refuses, find, seconds}, .by_claims = json_object()};
    if (!study->is.predict && study_count_variants(study) == 1)
        return NULL;
    if (catalogue_open(&predictor->catalogue, study->is.catalogue, &error))
        return &predictor->table;
    if (study->is.predict)
        notify(notices, "no prediction: %s", error.text);
    return NULL;
}

void predictor_close(struct run_predictor *predictor)
{
    for (size_t i = 0; i < predictor->prospects.count; i++)
        free(predictor->prospects.items[i]);
    free(predictor->prospects.items);
    json_decref(predictor->by_claims);
    catalogue_free(&predictor->catalogue);
}
