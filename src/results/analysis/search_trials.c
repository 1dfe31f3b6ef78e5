#include "results/analysis/search_trials.h"

#include "base/math/stats.h"
#include "record/cell.h"
#include "results/analysis/rows.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_GAIN 1.01
/* Misses come in clumps under random arrivals, and of the loads near the limit a search picks the
 * one that was lucky. So the load that is named must leave some of the allowed misses unused. */
#define SAFE_SHARE_OF_MISSES 0.5
#define CLOSE_RATIO 1.2

enum { LEAST_RUNS_OF_BEST = 2 };

enum number_field search_axis(const json_t *study)
{
    return strcmp(json_get_text_or(study, "load", ""), "rate") ? FIELD_CONCURRENCY : FIELD_RATE;
}

static bool has_missed(const struct record *cell)
{
    return record_status(cell) == STATUS_MISSED;
}

static bool can_be_judged(const struct record *cell)
{
    return (record_bool(cell, FIELD_VALID) || has_missed(cell)) && !record_is_overloaded(cell) &&
           (!record_text(cell, FIELD_SLO) || !isnan(record_number(cell, FIELD_SLO_MET_PCT)));
}

static bool has_requests(const struct records *cells)
{
    FOR_EACH_RECORD (cell, cells)
        if (record_integer(cell, FIELD_N_REQUESTS))
            return true;
    return false;
}

/* Each class has to meet its own limits, however small its share of the load. */
static void find_worst_class(struct trial *trial, const struct records *cells)
{
    const json_t *classes = NULL;

    FOR_EACH_RECORD (cell, cells)
        classes = json_array_size(classes) ? classes : record_json(cell, FIELD_CLASSES);
    for (size_t i = 0; i < json_array_size(classes); i++) {
        struct records *repeats = rows_class_repeats(cells, i);
        double met_pct = rows_pooled(repeats, FIELD_SLO_MET_PCT, FIELD_N_REQUESTS);

        if (met_pct <= trial->met_pct) {
            trial->met_pct = met_pct;
            trial->worst_class = json_get_text(json_array_get(classes, i), "name");
        }
        if (!has_requests(repeats) && records_know(repeats, FIELD_SLO))
            trial->absent_class = json_get_text(json_array_get(classes, i), "name");
        records_unref(repeats);
    }
}

static struct trial trial_at(const struct search *search, const struct records *cells, double load)
{
    struct trial trial = {.load = load};
    numbers joules = {0}, speeds = {0};
    struct records *own = records_new();

    FOR_EACH_RECORD (cell, cells) {
        double each =
            record_number(cell, search->is_of_items ? FIELD_J_PER_ITEM : FIELD_J_PER_TOKEN);

        if (record_number(cell, search->axis) != load)
            continue;
        trial.runs++;
        trial.fault = can_be_judged(cell) ? trial.fault : cell;
        trial.was_ended_early |= has_missed(cell);
        records_add(own, cell);
        if (record_bool(cell, FIELD_VALID) && record_bool(cell, FIELD_ENERGY_VALID) &&
            !isnan(each)) {
            ARRAY_PUSH(joules, each);
            ARRAY_PUSH(speeds, record_number(cell, record_headline(cell).speed));
        }
    }
    trial.met_pct = rows_pooled(own, FIELD_SLO_MET_PCT, FIELD_N_REQUESTS);
    find_worst_class(&trial, own);
    trial.joules = stats_median(joules.items, joules.count);
    trial.throughput = stats_median(speeds.items, speeds.count);
    free(joules.items);
    free(speeds.items);
    records_unref(own);
    return trial;
}

/* The lowest of a study's values for that axis that is above the bound; or INFINITY. */
static double lowest_asked(const json_t *study, enum number_field axis, double bound)
{
    const json_t *list = json_object_get(study, field_name(axis));
    double lowest = INFINITY;

    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_number_value(json_array_get(list, i)) > bound)
            lowest = fmin(lowest, json_number_value(json_array_get(list, i)));
    return lowest;
}

static double lowest_run(const struct records *cells, enum number_field axis, double bound)
{
    double lowest = INFINITY;

    FOR_EACH_RECORD (cell, cells)
        if (record_number(cell, axis) > bound)
            lowest = fmin(lowest, record_number(cell, axis));
    return lowest;
}

static bool is_of_setting(const json_t *study, const struct record *cell)
{
    static const enum number_field axes[] = {FIELD_INPUT_TOKENS, FIELD_OUTPUT_TOKENS,
                                             FIELD_BATCH_SIZE, FIELD_IDLE_GAP_S, FIELD_CONCURRENCY};

    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        double asked = lowest_asked(study, axes[i], -1);
        bool was_moved = !i && record_integer(cell, FIELD_PLANNED_INPUT_TOKENS);
        double had = record_number(cell, was_moved ? FIELD_PLANNED_INPUT_TOKENS : axes[i]);

        if (axes[i] != search_axis(study) && asked != (isnan(had) ? INFINITY : had))
            return false;
    }
    return true;
}

struct records *search_cells(const json_t *study, const struct records *cells)
{
    struct records *own = records_new();

    FOR_EACH_RECORD (cell, cells)
        if (is_of_setting(study, cell))
            records_add(own, cell);
    return own;
}

static bool meets_limits(const struct search *search, const struct trial *trial)
{
    return !trial->fault && !trial->was_ended_early &&
           !(trial->met_pct < search->target_pct - 1e-9);
}

/* Only the load just below a miss can be close. One that is further down has that as its margin. */
static void mark_close_trials(struct search *search)
{
    double least_pct = 100 - SAFE_SHARE_OF_MISSES * (100 - search->target_pct);

    for (size_t i = 1; search->is_random && i < search->trials.count; i++) {
        struct trial *trial = &search->trials.items[i - 1];

        trial->is_close = meets_limits(search, trial) && trial->met_pct < least_pct &&
                          !meets_limits(search, trial + 1) &&
                          trial[1].load < CLOSE_RATIO * trial->load;
    }
}

struct search search_of(const json_t *study, const struct records *all_cells)
{
    struct records *cells = search_cells(study, all_cells);
    struct search search = {
        .axis = search_axis(study),
        .for_energy = !strcmp(json_get_text_or(study, "search", ""), "min-energy"),
        .is_of_items = records_headline(cells).speed == FIELD_ITEMS_PER_S,
        .has_classes = records_know(cells, FIELD_CLASSES),
        .has_sessions = json_get_text(study, "sessions"),
        .target_pct = json_get_number(study, "slo_target_pct"),
        .runs_of_best = json_get_integer(study, "repeats"),
    };

    search.is_whole = search.axis == FIELD_CONCURRENCY;
    search.is_random = !search.is_whole && isfinite(json_get_number(study, "burstiness"));
    search.start = lowest_asked(study, search.axis, 0);
    search.floor = search.is_whole ? 1 : search.start / SEARCH_GROWTH / SEARCH_GROWTH;
    search.limit = json_get_number(study, "search_limit");
    search.limit = fmax(search.start, search.is_whole ? floor(search.limit) : search.limit);
    if (search.runs_of_best < LEAST_RUNS_OF_BEST)
        search.runs_of_best = LEAST_RUNS_OF_BEST;
    for (double load = 0; !isinf(load = lowest_run(cells, search.axis, load));)
        ARRAY_PUSH(search.trials, trial_at(&search, cells, load));
    mark_close_trials(&search);
    records_unref(cells);
    return search;
}

bool search_passes(const struct search *search, const struct trial *trial)
{
    return meets_limits(search, trial) && !trial->is_close;
}

size_t search_count_passing(const struct search *search)
{
    size_t count = 0;

    while (count < search->trials.count && search_passes(search, &search->trials.items[count]))
        count++;
    return count;
}

bool trial_only_queues(const struct trial *lower, const struct trial *higher)
{
    return higher->throughput < LEAST_GAIN * lower->throughput &&
           fmax(higher->joules, lower->joules) < LEAST_GAIN * fmin(higher->joules, lower->joules);
}

const struct trial *search_best(const struct search *search)
{
    const struct trial *best = NULL;

    for (size_t i = 0, count = search_count_passing(search); i < count; i++) {
        const struct trial *trial = &search->trials.items[i];

        if (!search->for_energy || (trial->joules < (best ? best->joules : INFINITY) &&
                                    !(best && trial_only_queues(best, trial))))
            best = trial;
    }
    return best;
}

double search_lowest_miss(const struct search *search)
{
    double clear_pct = 100 - (100 - search->target_pct) / SAFE_SHARE_OF_MISSES;

    for (size_t i = 0; i < search->trials.count; i++) {
        const struct trial *trial = &search->trials.items[i];

        if (trial->fault ? record_is_overloaded(trial->fault) ||
                               record_has_flag(trial->fault, FLAG_WRONG_ANSWERS)
            : search->is_random ? trial->met_pct < fmax(clear_pct, search->target_pct / 2)
                                : !meets_limits(search, trial))
            return trial->load;
    }
    return NAN;
}
