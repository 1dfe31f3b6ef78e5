/* The statistics of a comparison, on the logarithms of repeats. docs/comparing.md has the method.
 */
#pragma once

#include <stddef.h>

/* One side of a pair. With a count of 1 it is a constant. */
struct log_sample {
    size_t count;
    double mean, variance;
};

struct log_sample log_sample_of(const double *positive_values, size_t count);

struct contrast {
    struct log_sample baseline, subject;
};

/* Subject over baseline. The 95% interval is NAN without repeats. */
struct ratio {
    double value, low, high;
};

/* The ratio of one pair, or the geometric mean of several. */
struct ratio contrast_ratio(const struct contrast *pairs, size_t count);

/* Fills in a ratio for each pair, with intervals that hold for all of them at once. */
void contrast_joint_ratios(const struct contrast *pairs, size_t count, struct ratio *ratios);
