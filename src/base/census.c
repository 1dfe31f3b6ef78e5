#include "base/census.h"

#include "base/stats.h"

#include <math.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 256 };

/* The value's entry, or else the free one where it belongs. */
static struct census_entry *find(const struct census *census, uint32_t value)
{
    size_t place = (size_t)(value * UINT64_C(0x9E3779B97F4A7C15) >> 32);

    for (;; place++) {
        struct census_entry *entry = &census->entries[place & (census->capacity - 1)];

        if (!entry->count || entry->value == value)
            return entry;
    }
}

static void grow(struct census *census)
{
    struct census old = *census;

    census->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    census->entries = memory_zeroed(census->capacity, sizeof *census->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].count)
            *find(census, old.entries[i].value) = old.entries[i];
    free(old.entries);
}

void census_add(struct census *census, const uint32_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (4 * census->distinct >= 3 * census->capacity)
            grow(census);

        struct census_entry *entry = find(census, values[i]);
        entry->value = values[i];
        census->distinct += !entry->count++;
    }
    census->total += count;
}

static int compare(const void *a, const void *b)
{
    const struct census_entry *x = a, *y = b;
    return (x->value > y->value) - (x->value < y->value);
}

void census_close(struct census *census)
{
    size_t kept = 0;

    for (size_t i = 0; i < census->capacity; i++)
        if (census->entries[i].count)
            census->entries[kept++] = census->entries[i];
    if (kept)
        qsort(census->entries, kept, sizeof *census->entries, compare);
}

void census_free(struct census *census)
{
    free(census->entries);
    *census = (struct census){0};
}

double census_mean(const struct census *census, double unit)
{
    double sum = 0;

    for (size_t i = 0; i < census->distinct; i++)
        for (uint64_t j = 0; j < census->entries[i].count; j++) /* a product rounds otherwise */
            sum += census->entries[i].value / unit;
    return census->total ? sum / (double)census->total : NAN;
}

static uint32_t value_at(const struct census *census, uint64_t rank)
{
    size_t i = 0;

    while (i + 1 < census->distinct && rank >= census->entries[i].count)
        rank -= census->entries[i++].count;
    return census->entries[i].value;
}

double census_quantile(const struct census *census, double unit, double share)
{
    if (!census->total)
        return NAN;

    double rank = share * (double)(census->total - 1);
    uint64_t below = (uint64_t)rank;
    double nearest[] = {value_at(census, below) / unit, value_at(census, below + 1) / unit};
    return stats_quantile(nearest, COUNT_OF(nearest), rank - (double)below);
}
