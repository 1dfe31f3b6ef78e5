#include "predict/replicas.h"

#include "predict/model/predict.h"

#include <math.h>

static bool is_enough(struct question *question, double replicas, const struct plan_limits *limits,
                      struct simulation *simulation)
{
    struct answer answer;

    question->layout.data = replicas;
    if (question->demand.rate > 0)
        predict_rate_values(question, simulation, &answer);
    else
        predict_values(question, &answer);

    /* A limit that is not set is NAN, which nothing misses. */
    return answer.fitness <= FITS_BATCH_ONLY && (question->demand.rate > 0 || answer.queues == 0) &&
           !(answer.decode_tok_s_p50.value < limits->min_decode_tok_s) &&
           !(answer.throughput_tok_s.value < limits->min_throughput_tok_s) &&
           !(answer.ttft_p50_ms.value > limits->max_ttft_ms) &&
           !(answer.slo_met_pct.value < limits->min_slo_met_pct);
}

/* What one user alone would miss, no number of replicas mends. */
static bool may_serve(struct question question, struct plan_limits limits)
{
    question.demand.rate = 0;
    question.demand.users = 1;
    limits.min_throughput_tok_s = NAN;
    return is_enough(&question, 1, &limits, NULL);
}

double replicas_needed(struct question question, const struct plan_limits *limits,
                       struct simulation *simulation)
{
    const struct demand *demand = &question.demand;
    double most = demand->rate > 0 ? MOST_REPLICAS : fmin(demand->users, MOST_REPLICAS),
           too_few = 0;
    struct answer answer;

    if (most == 1 || !may_serve(question, *limits))
        return 1;
    if (demand->rate > 0)
        too_few =
            fmin(most - 1, floor(demand->rate / predict_capacity(&question, simulation, &answer)));

    /* A few more than the capacity asks for are usually enough, so the steps start small. */
    double enough = too_few + 1, step = ceil(enough / 16);
    while (!is_enough(&question, enough, limits, simulation)) {
        if (enough == most)
            return 1;
        too_few = enough;
        enough = fmin(most, enough + step);
        step *= 2;
    }
    while (enough - too_few > 1) {
        double middle = floor((too_few + enough) / 2);

        *(is_enough(&question, middle, limits, simulation) ? &enough : &too_few) = middle;
    }
    return enough;
}
