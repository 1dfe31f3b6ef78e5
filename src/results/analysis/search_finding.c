/* What a search found, in fields and in words. */
#include "base/text/text.h"
#include "record/cell.h"
#include "results/analysis/rows.h"
#include "results/analysis/search.h"
#include "results/analysis/search_trials.h"

#include <math.h>
#include <stdlib.h>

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

static void add_range(struct buffer *out, const struct search *search, const struct trial *best)
{
    double high = search_lowest_miss(search);

    if (!best || search->for_energy || isnan(high) || high - best->load <= search->is_whole)
        return;
    buffer_printf(out, " The limit lies between %g and ", best->load);
    add_load(out, search, high);
    buffer_add_char(out, '.');
}

static void add_finding(struct buffer *out, const struct search *search, const char *slo)
{
    const struct trial *best = search_best(search);
    size_t passing = search_count_passing(search);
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
    double low = best ? best->load : NAN, high = search_lowest_miss(search);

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
    const struct trial *best = search_best(&search);
    struct records *own = search_cells(study, cells), *rows = rows_from_cells(own, NULL);
    const struct record *best_row = NULL;
    struct buffer finding = {0};
    bool is_over = !search_next(study, cells, &(struct search_step){0});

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
