#include "results/contrast.h"

#include "base/stats.h"
#include "base/student.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#define TAIL 0.025

enum { FITTING_STEPS = 30, FREEDOM_OF_ALIKE = 64 };

struct log_sample log_sample_of(const double *positive_values, size_t count)
{
    double *logs = memory_zeroed(count, sizeof *logs);

    for (size_t i = 0; i < count; i++)
        logs[i] = log(positive_values[i]);

    double deviation = count > 1 ? stats_deviation(logs, count) : 0;
    struct log_sample sample = {count, stats_mean(logs, count), deviation * deviation};
    free(logs);
    return sample;
}

static bool has_repeats(const struct contrast *pair)
{
    return pair->baseline.count > 1 || pair->subject.count > 1;
}

static struct ratio ratio_within(double difference, double reach)
{
    return (struct ratio){exp(difference), exp(difference - reach), exp(difference + reach)};
}

/* Welch's interval. Its degrees of freedom are too many when the side with fewer repeats happens
 * to look quiet, so each side's share in them is weighted by its own t. */
struct ratio contrast_ratio(const struct contrast *pairs, size_t count)
{
    double difference = 0, variance = 0, weights = 0, squares = 0;

    for (size_t i = 0; i < count; i++) {
        const struct log_sample sides[] = {pairs[i].baseline, pairs[i].subject};

        difference += pairs[i].subject.mean - pairs[i].baseline.mean;
        variance += has_repeats(&pairs[i]) ? 0 : NAN;
        for (size_t j = 0; j < COUNT_OF(sides); j++) {
            if (sides[j].count < 2)
                continue;

            double share = sides[j].variance / (double)sides[j].count;
            double weight = share * stats_student_95(sides[j].count - 1);
            variance += share;
            weights += weight;
            squares += weight * weight / (double)(sides[j].count - 1);
        }
    }

    double freedom = squares > 0 ? weights * weights / squares : 1;
    return ratio_within(count ? difference / (double)count : NAN,
                        student_quantile(TAIL, freedom) * sqrt(variance) / (double)count);
}

/* The variance of one repeat, and the degrees of freedom behind that figure. */
struct noise {
    double variance, freedom;
};

/* Each side counts as it does in the ratio's error. If the sides may differ in noise, all of it
 * may be on one, so the freedom is that of the side with less. */
static struct noise noise_of(const struct contrast *pair, bool sides_may_differ)
{
    const struct log_sample sides[] = {pair->baseline, pair->subject};
    double variance = 0, weights = 0, squares = 0, least = INFINITY;

    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        double count = (double)sides[i].count;

        if (count < 2)
            continue;
        variance += sides[i].variance / count;
        weights += 1 / count;
        squares += 1 / (count * count * (count - 1));
        least = fmin(least, count - 1);
    }
    return (struct noise){variance / weights,
                          sides_may_differ ? least : weights * weights / squares};
}

static double moderated(struct noise own, struct noise prior)
{
    return (prior.freedom * prior.variance + own.freedom * own.variance) /
           (prior.freedom + own.freedom);
}

static double likeliest_variance(const struct noise *noises, size_t count, struct noise prior)
{
    for (int step = 0; step < FITTING_STEPS; step++) {
        double sum = 0, weights = 0;

        for (size_t i = 0; i < count; i++) {
            double weight = noises[i].freedom / moderated(noises[i], prior);

            sum += weight * noises[i].variance;
            weights += weight;
        }
        prior.variance = sum / weights;
    }
    return prior.variance;
}

/* Each pair's variance over the prior's follows an F distribution. Constant terms are left out. */
static double log_likelihood(const struct noise *noises, size_t count, struct noise prior)
{
    double sum = 0, scale = prior.freedom * prior.variance;

    for (size_t i = 0; i < count; i++) {
        double both = (prior.freedom + noises[i].freedom) / 2;

        sum += lgamma(both) - lgamma(prior.freedom / 2) - noises[i].freedom / 2 * log(scale) -
               both * log1p(noises[i].freedom * noises[i].variance / scale);
    }
    return sum;
}

/* What the pairs say of each other's noise: the more alike they are, the more freedom it has. */
static struct noise fit_prior(const struct noise *noises, size_t count)
{
    static const double freedoms[] = {0.5, 1, 2, 4, 8, 16, 32, FREEDOM_OF_ALIKE, 1024};
    struct noise best = {0};
    double best_fit = -INFINITY, mean = 0;

    for (size_t i = 0; i < count; i++)
        mean += noises[i].variance / (double)count;
    for (size_t i = 0; i < COUNT_OF(freedoms) && mean > 0; i++) {
        struct noise prior = {mean, freedoms[i]};

        prior.variance = likeliest_variance(noises, count, prior);

        double fit = log_likelihood(noises, count, prior);
        if (fit > best_fit) {
            best = prior;
            best_fit = fit;
        }
    }
    return best;
}

/* Of the pairs that have repeats, in order. Returns how many. */
static size_t gather_noises(const struct contrast *pairs, size_t count, bool sides_may_differ,
                            struct noise *noises)
{
    size_t gathered = 0;

    for (size_t i = 0; i < count; i++)
        if (has_repeats(&pairs[i]))
            noises[gathered++] = noise_of(&pairs[i], sides_may_differ);
    return gathered;
}

/* Pairs that are alike share one variance. Otherwise each is moderated by the others (Smyth 2004),
 * but never made quieter than it looks, since it may be the noisy one. */
static size_t pool_noises(const struct contrast *pairs, size_t count, struct noise *noises)
{
    size_t repeated = gather_noises(pairs, count, false, noises);
    struct noise prior = fit_prior(noises, repeated);
    bool are_alike = prior.freedom >= FREEDOM_OF_ALIKE;
    double all_freedom = 0;

    if (!are_alike)
        prior = fit_prior(noises, gather_noises(pairs, count, true, noises));
    for (size_t i = 0; i < repeated; i++)
        all_freedom += noises[i].freedom;
    for (size_t i = 0; i < repeated; i++)
        noises[i] = are_alike
                        ? (struct noise){prior.variance, all_freedom}
                        : (struct noise){fmax(moderated(noises[i], prior), noises[i].variance),
                                         fmin(prior.freedom + noises[i].freedom, all_freedom)};
    return repeated;
}

/* With Bonferroni's correction. A side without repeats is given its pair's noise here, or one lucky
 * baseline would fail every later run. */
void contrast_joint_ratios(const struct contrast *pairs, size_t count, struct ratio *ratios)
{
    struct noise *noises = memory_zeroed(count, sizeof *noises);
    size_t repeated = pool_noises(pairs, count, noises);

    for (size_t i = 0, at = 0; i < count; i++) {
        const struct contrast *pair = &pairs[i];
        double reach = NAN;

        if (has_repeats(pair)) {
            struct noise noise = noises[at++];

            reach = student_quantile(TAIL / (double)repeated, noise.freedom) *
                    sqrt(noise.variance / (double)pair->baseline.count +
                         noise.variance / (double)pair->subject.count);
        }
        ratios[i] = ratio_within(pair->subject.mean - pair->baseline.mean, reach);
    }
    free(noises);
}
