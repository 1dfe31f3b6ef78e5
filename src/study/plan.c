#include "study/plan.h"

#include "base/random.h"

#include <math.h>
#include <stdlib.h>

static uint64_t seed_of(const struct settings *is, const struct planned_cell *cell)
{
    uint64_t seed = random_mix((uint64_t)is->seed, (uint64_t)cell->repeat);

    seed = random_mix(random_mix(seed, (uint64_t)cell->output_tokens), (uint64_t)cell->concurrency);
    return isnan(cell->idle_gap_s) ? seed
                                   : random_mix(seed, (uint64_t)llround(cell->idle_gap_s * 1e9));
}

/* Sorting by a hash is a shuffle in which added axis values do not reorder the others. */
static int compare_cells(const void *first, const void *second)
{
    const struct planned_cell *a = first, *b = second;

    if (a->repeat != b->repeat)
        return a->repeat < b->repeat ? -1 : 1;
    return (a->seed > b->seed) - (a->seed < b->seed);
}

bool plan_make(const struct study *study, plan *cells, struct error *error)
{
    const struct settings *is = &study->is;
    size_t lengths = json_array_size(is->output_tokens), levels = json_array_size(is->concurrency);
    size_t gaps = is->idle_gap_s ? json_array_size(is->idle_gap_s) : 1;
    size_t settings = lengths * levels * gaps, count = settings * (size_t)is->repeats;

    if (count > MOST_CELLS)
        return fail(
            error, EXIT_USAGE,
            "the study has %zu cells, and the limit is %d; use fewer repeats or axis values", count,
            MOST_CELLS);
    for (size_t i = 0; i < count; i++) {
        const json_t *gap = json_array_get(is->idle_gap_s, i / lengths / levels % gaps);
        struct planned_cell cell = {
            .repeat = (long long)(i / settings),
            .output_tokens = json_integer_value(json_array_get(is->output_tokens, i % lengths)),
            .concurrency =
                json_integer_value(json_array_get(is->concurrency, i / lengths % levels)),
            .idle_gap_s = gap ? json_number_value(gap) : NAN,
        };

        cell.seed = seed_of(is, &cell);
        ARRAY_PUSH(*cells, cell);
    }
    qsort(cells->items, cells->count, sizeof *cells->items, compare_cells);
    return true;
}

json_t *plan_cell_record(const struct study *study, const struct planned_cell *cell)
{
    json_t *record = json_object();

    json_put_text(record, "variant", "default");
    json_put_integer(record, "repeat", cell->repeat);
    json_put_text(record, "load", study->is.load);
    json_put_integer(record, "output_tokens", cell->output_tokens);
    json_put_integer(record, "concurrency", cell->concurrency);
    json_put_number(record, "idle_gap_s", cell->idle_gap_s);
    return record;
}

long long plan_cell_requests(const struct study *study, const struct planned_cell *cell)
{
    long long by_user = study->is.requests_per_user * cell->concurrency;
    return by_user > study->is.requests ? by_user : study->is.requests;
}
