#include "results/analysis/cache_limit.h"

#include "base/text/text.h"
#include "record/cell.h"
#include "results/analysis/rows.h"

#include <math.h>

/* Fewer are lost to the rounding of blocks, and to a prefix that is still in prefill. */
#define MOST_LOST_POINTS 2.0

static bool holds(const struct record *row)
{
    return record_number(row, FIELD_CACHE_HIT_PCT) >=
           record_number(row, FIELD_CACHE_IDEAL_PCT) - MOST_LOST_POINTS;
}

static void add_rates(struct buffer *out, const struct record *row)
{
    buffer_printf(out, "served %.1f%% of the prompt tokens, where %.1f%% were possible",
                  record_number(row, FIELD_CACHE_HIT_PCT),
                  record_number(row, FIELD_CACHE_IDEAL_PCT));
}

static void add_cost(struct buffer *out, const struct record *row)
{
    buffer_add_text(out, " The server computed ");
    field_add_figure(out, record_number(row, FIELD_RECOMPUTED_TOKENS));
    buffer_add_text(out, " tokens again");
    if (record_known(row, FIELD_RECOMPUTED_S)) {
        buffer_add_text(out, ", which took about ");
        text_add_duration(out, record_number(row, FIELD_RECOMPUTED_S));
    }
    if (record_known(row, FIELD_RECOMPUTED_J))
        buffer_printf(out, " and %.0f%% of the energy",
                      100 * record_number(row, FIELD_RECOMPUTED_J) /
                          record_number(row, FIELD_ENERGY_J));
    buffer_add_char(out, '.');
}

static void describe(struct buffer *out, const struct record *held, const struct record *missed)
{
    const struct record *shown = missed ? missed : held;

    if (held && missed)
        buffer_printf(out, "The prefix cache gives out between %lld and ",
                      record_integer(held, FIELD_CONCURRENCY));
    else
        buffer_add_text(out, held ? "The prefix cache holds up to "
                                  : "The prefix cache is off or too small even for ");
    record_add_setting(out, shown);
    buffer_printf(out, ". With %lld", record_integer(shown, FIELD_CONCURRENCY));
    if (record_number(shown, FIELD_LIVE_SESSIONS_MEAN) <
        0.9 * record_number(shown, FIELD_CONCURRENCY))
        buffer_printf(out, ", of which %.1f were live on average,",
                      record_number(shown, FIELD_LIVE_SESSIONS_MEAN));
    buffer_add_text(out, " it ");
    add_rates(out, shown);
    buffer_add_char(out, '.');
    if (missed)
        add_cost(out, missed);
    if (!held && !strcmp(record_text_or(missed, FIELD_API, ""), "messages"))
        buffer_add_text(out, " Some servers of the Messages API cache only if asked, by "
                             "cache_control in extra_body.");
}

void cache_limit_find(struct record *variant, const struct records *cells)
{
    record_set_null(variant, FIELD_CACHE_FINDING);
    if (!records_know(cells, FIELD_CACHE_IDEAL_PCT))
        return;

    struct records *rows = rows_from_cells(cells, NULL);
    const struct record *held = NULL, *missed = NULL;
    struct buffer finding = {0};

    /* A miss below a load that holds is chance, as when few requests were sent. */
    FOR_EACH_RECORD (row, rows) {
        if (!record_known(row, FIELD_RECOMPUTED_TOKENS))
            continue;
        held = holds(row) ? row : held;
        missed = holds(row) ? NULL : missed ? missed : row;
    }
    if (held || missed)
        describe(&finding, held, missed);
    else if (records_count(rows))
        buffer_add_text(&finding, "The server does not say what its prefix cache served; have it "
                                  "report cached tokens in its usage, or give metrics_url.");
    record_set_text(variant, FIELD_CACHE_FINDING, finding.data);
    buffer_free(&finding);
    records_unref(rows);
}
