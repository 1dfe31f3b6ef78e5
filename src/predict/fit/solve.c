#include "predict/fit/solve.h"

#include "base/matrix.h"

#include <math.h>

#define NUDGE 1e-4   /* of a logarithm, for a derivative */
#define SETTLED 1e-3 /* a smaller gain, in half a chi square, ends the search */
#define LONGEST 1.5  /* step of a logarithm */
#define AMPLE_GB 1e6

enum { TERMS = sizeof(struct constants) / sizeof(double), MOST_STEPS = 60, MOST_HALVINGS = 8 };

_Static_assert((int)TERMS <= (int)MATRIX_MOST, "the matrix is too small");

const double measure_noise[MEASURE_COUNT] = {0.03, 0.04, 0.04, 0.015, 0.08};

const struct constants narrow_deviation = {.bandwidth_share = 0.05,
                                           .compute_share = 0.05,
                                           .attention_share = 0.25,
                                           .unpack_ops = 0.4,
                                           .group_base = 0.25,
                                           .group_step = 0.25,
                                           .unfused_factor = 0.25,
                                           .expert_tile = 0.3,
                                           .step_us = 0.3,
                                           .layer_us = 0.3,
                                           .expert_us = 0.3,
                                           .sequence_us = 1,
                                           .request_ms = 1,
                                           .sync_factor = 0.15,
                                           .sync_growth = 0.15,
                                           .hop_factor = 0.3,
                                           .link_share = 0.15,
                                           .base_gb = 0.3,
                                           .kv_factor = 0.05,
                                           .loading_layers = 0.2,
                                           .score_factor = 0.2,
                                           .power_floor = 0.2,
                                           .power_memory = 0.2,
                                           .power_compute = 0.2,
                                           .power_cap = 0.1};

const struct constants wide_deviation = {.bandwidth_share = 0.15,
                                         .compute_share = 0.6,
                                         .attention_share = 0.7,
                                         .unpack_ops = 1,
                                         .group_base = 0.5,
                                         .group_step = 1,
                                         .unfused_factor = 0.4,
                                         .expert_tile = 0.8,
                                         .step_us = 0.8,
                                         .layer_us = 0.7,
                                         .expert_us = 1,
                                         .sequence_us = 1.2,
                                         .request_ms = 1.5,
                                         .sync_factor = 0.7,
                                         .sync_growth = 0.7,
                                         .hop_factor = 0.7,
                                         .link_share = 0.3,
                                         .base_gb = 0.7,
                                         .kv_factor = 0.15,
                                         .loading_layers = 0.7,
                                         .score_factor = 0.4,
                                         .power_floor = 0.4,
                                         .power_memory = 0.5,
                                         .power_compute = 0.5,
                                         .power_cap = 0.3};

static void predict_with(struct question *question, struct answer *answer,
                         void (*formulas)(const struct question *, struct answer *))
{
    formulas(question, answer);
    if (answer->fitness == FITS_NOT_MEMORY) {
        question->device.memory_gb = AMPLE_GB;
        formulas(question, answer);
    }
}

void sample_predict(const struct sample *sample, const struct calibration *calibration,
                    struct answer *answer)
{
    struct question question = sample->setup.question;

    question.calibration = *calibration;
    predict_with(&question, answer, predict);
}

double sample_error(const struct sample *sample, const struct answer *answer, enum measure measure)
{
    return log(measure_in(answer, measure).value / sample->measured[measure]);
}

/* In units of the noise. */
struct residuals {
    double of[MEASURE_COUNT];
};

static struct residuals residuals_of(const struct sample *sample, struct question *question)
{
    struct residuals residuals;
    struct answer answer;

    predict_with(question, &answer, predict_values);
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        double error = sample_error(sample, &answer, measure);

        residuals.of[measure] = isfinite(error) ? error / measure_noise[measure] : 0;
    }
    return residuals;
}

static double surprise(const struct belief *belief, const struct constants *constants, size_t term)
{
    const struct member *member = &constant_members[term];

    return log(member_of(member, constants) / member_of(member, &belief->centre)) /
           member_of(member, &belief->deviation);
}

/* A residual costs its square when small and its size when large, so one bad row pulls little. */
static double cost_of(const selection *samples, const struct belief *belief,
                      const struct constants *constants)
{
    double cost = 0;

    for (size_t i = 0; i < samples->count; i++) {
        struct question question = samples->items[i]->setup.question;

        question.calibration.constants = *constants;

        struct residuals residuals = residuals_of(samples->items[i], &question);
        for (int measure = 0; measure < MEASURE_COUNT; measure++)
            cost += hypot(1, residuals.of[measure]) - 1;
    }
    for (size_t term = 0; term < TERMS; term++)
        cost += pow(surprise(belief, constants, term), 2) / 2;
    return cost;
}

/* The cost's slope and, after Gauss and Newton, its curvature, in the constants' logarithms. */
struct shape {
    double slope[TERMS];
    struct matrix curvature;
};

static void add_sample(struct shape *shape, const struct sample *sample,
                       const struct constants *constants)
{
    struct question question = sample->setup.question;
    struct residuals change[TERMS];

    question.calibration.constants = *constants;

    struct residuals here = residuals_of(sample, &question);
    for (size_t term = 0; term < TERMS; term++) {
        double *constant = member_in(&constant_members[term], &question.calibration.constants);

        *constant *= 1 + NUDGE;
        change[term] = residuals_of(sample, &question);
        *constant = member_of(&constant_members[term], constants);
        for (int measure = 0; measure < MEASURE_COUNT; measure++)
            change[term].of[measure] = (change[term].of[measure] - here.of[measure]) / NUDGE;
    }
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        double weight = 1 / hypot(1, here.of[measure]);

        for (size_t i = 0; i < TERMS; i++) {
            double weighted = weight * change[i].of[measure];

            shape->slope[i] += weighted * here.of[measure];
            for (size_t j = 0; weighted != 0 && j < TERMS; j++)
                shape->curvature.at[i][j] += weighted * change[j].of[measure];
        }
    }
}

/* Leaves the curvature inverted, which is the covariance. */
static bool shape_of(const selection *samples, const struct belief *belief,
                     const struct constants *constants, struct shape *shape)
{
    *shape = (struct shape){0};
    for (size_t i = 0; i < samples->count; i++)
        add_sample(shape, samples->items[i], constants);
    for (size_t term = 0; term < TERMS; term++) {
        double deviation = member_of(&constant_members[term], &belief->deviation);

        shape->slope[term] += surprise(belief, constants, term) / deviation;
        shape->curvature.at[term][term] += 1 / (deviation * deviation);
    }
    return matrix_invert(&shape->curvature, TERMS, 0);
}

static struct constants stepped(struct constants constants, const struct shape *shape, double share)
{
    for (size_t i = 0; i < TERMS; i++) {
        const struct member *member = &constant_members[i];
        double step = 0;

        for (size_t j = 0; j < TERMS; j++)
            step -= shape->curvature.at[i][j] * shape->slope[j];
        step = share * fmax(-LONGEST, fmin(step, LONGEST));
        *member_in(member, &constants) =
            fmax(member->least, fmin(member_of(member, &constants) * exp(step), member->most));
    }
    return constants;
}

void solve(const selection *samples, const struct belief *belief, struct constants *constants,
           struct constants *learnt)
{
    double cost = cost_of(samples, belief, constants), gain = INFINITY;
    struct shape shape = {0};

    for (int i = 0;
         i < MOST_STEPS && gain > SETTLED && shape_of(samples, belief, constants, &shape); i++) {
        gain = 0;
        for (int halvings = 0; halvings < MOST_HALVINGS && gain == 0; halvings++) {
            struct constants next = stepped(*constants, &shape, exp2(-halvings));

            gain = fmax(0, cost - cost_of(samples, belief, &next));
            cost -= gain;
            *constants = gain > 0 ? next : *constants;
        }
    }
    for (size_t term = 0; learnt && term < TERMS; term++) {
        const struct member *member = &constant_members[term];
        double left =
            shape.curvature.at[term][term] / pow(member_of(member, &belief->deviation), 2);

        *member_in(member, learnt) = fmax(0, fmin(1 - left, 1));
    }
}
