#include "results/analysis/search.h"

#include "base/math/stats.h"
#include "base/text/text.h"
#include "record/cell.h"
#include "results/analysis/rows.h"

#include <math.h>
#include <stdlib.h>

#define RESOLUTION 1.04         /* loads nearer than this ratio are not told apart */
#define COARSE_RESOLUTION 1.095 /* random arrivals blur any finer difference */
#define LEAST_GAIN 1.01
/* Misses come in clumps under random arrivals, and of the loads near the limit a search picks the
 * one that was lucky. So the load that is named must leave some of the allowed misses unused. */
#define SAFE_SHARE_OF_MISSES 0.5
#define CLOSE_RATIO 1.2

enum { MOST_LOADS = 12, GROWTH = 4, LEAST_RUNS_OF_BEST = 2 };

struct trial {
    double load;
    long long runs;
    double met_pct;             /* of all its cells' requests; NAN without limits */
    const char *worst_class;    /* whose share that is, if the load has classes */
    const char *absent_class;   /* one that has limits, and sent no request */
    double joules, throughput;  /* for a token or an item, and of those; NAN if unknown */
    const struct record *fault; /* a cell that rules the load out, whatever the others did */
    bool was_ended_early;       /* for its misses, of which there would have been more */
    bool is_close;              /* it met the limits, but too narrowly to be named */
};

struct search {
    enum number_field axis;
    bool for_energy, is_whole, is_random, is_of_items, has_classes, has_sessions;
    double target_pct, start, floor, limit;
    long long runs_of_best;
    ARRAY(struct trial) trials; /* by load */
};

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

static struct search search_of(const json_t *study, const struct records *all_cells)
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
    search.floor = search.is_whole ? 1 : search.start / GROWTH / GROWTH;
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

static bool passes(const struct search *search, const struct trial *trial)
{
    return meets_limits(search, trial) && !trial->is_close;
}

/* Those below the lowest load that misses; a pass above it would be luck. */
static size_t count_passing(const struct search *search)
{
    size_t count = 0;

    while (count < search->trials.count && passes(search, &search->trials.items[count]))
        count++;
    return count;
}

/* More load on a server that is full only waits in its queue, and changes nothing else. */
static bool only_queues(const struct trial *lower, const struct trial *higher)
{
    return higher->throughput < LEAST_GAIN * lower->throughput &&
           fmax(higher->joules, lower->joules) < LEAST_GAIN * fmin(higher->joules, lower->joules);
}

static const struct trial *best_trial(const struct search *search)
{
    const struct trial *best = NULL;

    for (size_t i = 0, count = count_passing(search); i < count; i++) {
        const struct trial *trial = &search->trials.items[i];

        if (!search->for_energy || (trial->joules < (best ? best->joules : INFINITY) &&
                                    !(best && only_queues(best, trial))))
            best = trial;
    }
    return best;
}

/* Halfway on a log scale, to three digits; 0 if the two are too near. The last load is kept until
 * the confirmation, for if that fails, the limit is just below the load that passed once. */
static double between(const struct search *search, const struct trial *low,
                      const struct trial *high)
{
    bool is_kept = search->trials.count + 1 == MOST_LOADS && low->runs == 1 && high->runs == 1;
    bool was_refuted = high->runs > 1 && !passes(search, high);
    double middle = sqrt(low->load * high->load);

    if (was_refuted)
        middle =
            fmax(middle, fmin(high->load / RESOLUTION / RESOLUTION, high->load - search->is_whole));

    double unit = search->is_whole ? 1 : pow(10, 2 - floor(log10(middle)));
    middle = round(middle * unit) / unit;
    return high->load / low->load >
                       (is_kept || search->is_random ? COARSE_RESOLUTION : RESOLUTION) &&
                   middle > low->load && middle < high->load
               ? middle
               : 0;
}

static double slope_below(const struct trial *trial)
{
    return log(trial->joules / trial[-1].joules) / log(trial->load / trial[-1].load);
}

/* By a parabola through this trial and the two below it, on log scales. */
static bool energy_has_turned(const struct search *search, const struct trial *trial)
{
    if (trial - search->trials.items < 2)
        return false;

    double reach = log(trial->load / trial[-1].load) / log(trial->load / trial[-2].load);
    return slope_below(trial) + (slope_below(trial) - slope_below(trial - 1)) * reach > 0;
}

/* The least energy may lie on either side of the best so far, but mostly lies at the limits. */
static double load_near(const struct search *search, const struct trial *best)
{
    const struct trial *first = search->trials.items, *last = first + search->trials.count - 1;
    bool has_above = best < last && !(search->for_energy && only_queues(best, best + 1));
    double above = has_above ? between(search, best, best + 1) : 0;
    double below = best > first && search->for_energy ? between(search, best - 1, best) : 0;

    if (above == 0 || below == 0)
        return above + below;
    if (!passes(search, best + 1))
        return energy_has_turned(search, best) ? below : above;
    return above / best->load >= best->load / below ? above : below;
}

/* 0 if there is none worth trying. */
static double new_load(const struct search *search)
{
    size_t passing = count_passing(search), count = search->trials.count;

    if (!count)
        return search->start;

    const struct trial *first = search->trials.items, *last = first + count - 1,
                       *best = best_trial(search);
    double lower =
        fmax(search->floor, search->is_whole ? floor(first->load / GROWTH) : first->load / GROWTH);
    if (count >= MOST_LOADS)
        return 0;
    if (passing == count && last->load < search->limit && (!best || best == last))
        return fmin(search->limit, last->load * GROWTH);
    if ((!passing ||
         (search->for_energy && best == first && count > 1 && passes(search, &first[1]))) &&
        lower < first->load)
        return lower;
    return best ? load_near(search, best) : 0;
}

static bool next_step(const struct search *search, struct search_step *step)
{
    const struct trial *best = best_trial(search);

    /* A confirmation is finished once begun, so that a narrow miss in it decides nothing. Under
     * random arrivals a narrow pass would not do either. */
    for (size_t i = 0; !search->is_random && i < search->trials.count; i++) {
        const struct trial *trial = &search->trials.items[i];

        *step = (struct search_step){trial->load, trial->runs};
        if (trial->runs > 1 && trial->runs < search->runs_of_best && !trial->fault &&
            !trial->was_ended_early)
            return true;
    }
    *step = (struct search_step){new_load(search), 0};
    if (step->load > 0 || !best)
        return step->load > 0;
    *step = (struct search_step){best->load, best->runs};
    return best->runs < search->runs_of_best;
}

bool search_next(const json_t *study, const struct records *cells, struct search_step *step)
{
    struct search search = search_of(study, cells);
    bool has_next = next_step(&search, step);

    free(search.trials.items);
    return has_next;
}

static void add_load(struct buffer *out, const struct search *search, double load)
{
    buffer_printf(out,
                  search->has_sessions ? "%g live session%s"
                  : search->is_whole   ? "%g user%s"
                                       : "%g request%s a second",
                  load, load == 1 ? "" : "s");
}

static void add_miss(struct buffer *out, const struct search *search, const struct trial *trial)
{
    buffer_add_text(out, " At ");
    add_load(out, search, trial->load);
    if (!trial->fault && trial->was_ended_early && trial->met_pct >= search->target_pct)
        buffer_add_text(out, " a repeat was ended early for its misses.");
    else if (!trial->fault)
        buffer_printf(out, ", %.0f%%%s%s did%s.", floor(trial->met_pct + 1e-9),
                      trial->worst_class ? " of the class " : "",
                      trial->worst_class ? trial->worst_class : "",
                      trial->is_close ? ", which is too close to rely on" : "");
    else if (record_is_overloaded(trial->fault))
        buffer_add_text(out, " the queue kept growing.");
    else if (record_has_flag(trial->fault, FLAG_WRONG_ANSWERS))
        buffer_add_text(out, " the server gave wrong answers.");
    else if (record_has_flag(trial->fault, FLAG_BUFFERED))
        buffer_add_text(out, " the streams were buffered, so only a limit on e2e can be judged.");
    else if (record_bool(trial->fault, FIELD_VALID))
        buffer_add_text(out, " a figure that the limits need was withheld; see the cell's notes.");
    else
        buffer_printf(out, " the cell was not valid, so the true limit may be higher: %s.",
                      record_text_or(trial->fault, FIELD_REASON, "see its notes"));
}

/* The lowest load that is known to be too much, with the same margin; NAN if there is none. */
static double lowest_miss(const struct search *search)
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

static void add_range(struct buffer *out, const struct search *search, const struct trial *best)
{
    double high = lowest_miss(search);

    if (!best || search->for_energy || isnan(high) || high - best->load <= search->is_whole)
        return;
    buffer_printf(out, " The limit lies between %g and ", best->load);
    add_load(out, search, high);
    buffer_add_char(out, '.');
}

static void add_finding(struct buffer *out, const struct search *search, const char *slo)
{
    const struct trial *best = best_trial(search);
    size_t passing = count_passing(search);
    struct buffer condition = {0};

    if (best && best->absent_class) {
        buffer_printf(out, "The search names no load, since the class %s sent no request at ",
                      best->absent_class);
        add_load(out, search, best->load);
        buffer_add_text(out, ". Give it more weight, or give the cells more requests.");
        return;
    }
    if (slo)
        buffer_printf(&condition, " at which %g%% of %s met %s", search->target_pct,
                      search->has_classes ? "each class's requests" : "requests", slo);
    if (!best && passing) {
        buffer_printf(out, "No load%s had a valid energy.", buffer_text(&condition));
    } else if (!best && search->trials.count && search->trials.items[0].fault &&
               !record_is_overloaded(search->trials.items[0].fault)) {
        buffer_add_text(out, "The search could not judge its lowest load.");
    } else if (!best) {
        buffer_printf(out, "There is no load%s.", slo ? condition.data : " that the server held");
    } else {
        buffer_printf(out, "The %s load%s is ", search->for_energy ? "most efficient" : "highest",
                      buffer_text(&condition));
        add_load(out, search, best->load);
        buffer_add_text(out, search->for_energy ? ", with " : ".");
    }
    if (best && search->for_energy) {
        field_add_figure(out, best->joules);
        buffer_add_text(out, search->is_of_items ? " J an item." : " J a token.");
    }
    if (passing < search->trials.count)
        add_miss(out, search, &search->trials.items[passing]);
    else if (best && best->load >= search->limit)
        buffer_add_text(out, " That is search_limit, so a higher load may do better.");
    add_range(out, search, best);
    buffer_free(&condition);
}

static void add_session_energy(struct buffer *out, const struct record *row)
{
    if (!record_known(row, FIELD_SESSIONS_PER_KW) || !record_known(row, FIELD_J_PER_SESSION))
        return;
    buffer_printf(out, " With %lld, a kilowatt of %s power holds ",
                  record_integer(row, FIELD_CONCURRENCY),
                  record_text_or(row, FIELD_POWER_BOUNDARY, "metered"));
    field_add_figure(out, record_number(row, FIELD_SESSIONS_PER_KW));
    buffer_add_text(out, " sessions");
    row_add_interval(out, row, FIELD_SESSIONS_PER_KW);
    buffer_add_text(out, ", and a whole session takes ");
    field_add_figure(out, record_number(row, FIELD_J_PER_SESSION));
    buffer_add_text(out, " J");
    row_add_interval(out, row, FIELD_J_PER_SESSION);
    buffer_add_char(out, '.');
}

/* The least energy lies between the loads that were tried on either side of the best. */
static void put_range(json_t *described, const struct search *search, const struct trial *best)
{
    const struct trial *first = search->trials.items;
    double low = best ? best->load : NAN, high = lowest_miss(search);

    if (best && search->for_energy) {
        low = best > first ? best[-1].load : low;
        high = best + 1 < first + search->trials.count ? best[1].load : NAN;
    }
    json_put_number(described, "range_low", low);
    json_put_number(described, "range_high", high);
}

json_t *search_describe(const json_t *study, const struct records *cells)
{
    json_t *described = json_object();

    if (!json_get_text(study, "search"))
        return described;

    struct search search = search_of(study, cells);
    const struct trial *best = best_trial(&search);
    struct records *own = search_cells(study, cells), *rows = rows_from_cells(own, NULL);
    const struct record *best_row = NULL;
    struct buffer finding = {0};
    bool is_over = !next_step(&search, &(struct search_step){0});

    best = best && best->absent_class ? NULL : best;
    json_put_text(described, "goal", json_get_text(study, "search"));
    json_put_text(described, "axis", field_name(search.axis));
    FOR_EACH_RECORD (row, rows)
        best_row = best && record_number(row, search.axis) == best->load ? row : best_row;
    json_object_set_new(described, "best", best_row ? record_to_json(best_row) : json_null());
    put_range(described, &search, best);
    json_put_integer(described, "n_loads", (long long)search.trials.count);
    json_put_bool(described, "complete", is_over);
    buffer_add_text(&finding, is_over ? "" : "The search has not ended; this is how it stands. ");
    add_finding(&finding, &search, json_get_text(study, "slo"));
    add_session_energy(&finding, best_row);
    json_put_text(described, "finding", finding.data);
    buffer_free(&finding);
    records_unref(rows);
    records_unref(own);
    free(search.trials.items);
    return described;
}

static double merit(const json_t *search)
{
    const json_t *best = json_object_get(search, "best");
    double value = strcmp(json_get_text_or(search, "goal", ""), "min-energy")
                       ? json_get_number(best, json_get_text_or(search, "axis", ""))
                       : fmax(json_get_number(best, field_name(FIELD_TOK_PER_J)),
                              1 / json_get_number(best, field_name(FIELD_J_PER_ITEM)));
    return isnan(value) ? (json_object_size(search) ? 0 : -1) : value;
}

json_t *search_better(json_t *first, json_t *second)
{
    return merit(second) > merit(first) ? second : first;
}
