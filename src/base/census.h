/* Exact statistics of very many whole numbers, in memory for the distinct ones alone. They equal
 * those of stats.h to the last bit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct census_entry {
    uint32_t value;
    uint64_t count;
};

/* All zeros is empty. */
struct census {
    struct census_entry *entries; /* a hash table, until census_close sorts it */
    size_t distinct, capacity;
    uint64_t total;
};

void census_add(struct census *census, const uint32_t *values, size_t count);
void census_close(struct census *census); /* after the last value, and before any statistic */
void census_free(struct census *census);

/* Of the values divided by `unit`; NAN if there are none. */
double census_mean(const struct census *census, double unit);
double census_quantile(const struct census *census, double unit, double share);
