/* Lengths that vary from request to request, around a mean. */
#pragma once

#include <stdint.h>

struct lengths {
    int64_t mean;
    double spread; /* as a share of the mean: half the range, or the standard deviation */
    const char *distribution; /* uniform, normal or lognormal */
};

/* At least 1, and the same for the same seed. A mean of 0 gives 0. */
int64_t lengths_draw(struct lengths lengths, uint64_t seed);
