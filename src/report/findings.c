#include "report/findings.h"

#include "report/notes.h"
#include "report/sweep.h"
#include "results/record.h"

#include <math.h>

enum { MOST_BENDS = 4 };

struct findings {
    const struct page *page;
    bool has_one_variant, has_one_run;
};

/* Figures that tokdyno did not measure always say so. */
static void add_whose(struct buffer *text, const struct findings *findings, const json_t *row)
{
    const char *origin = json_get_text_or(row, "origin", "of unknown origin");
    bool is_measured = !strcmp(origin, "measured");

    if (findings->has_one_variant && is_measured)
        return;
    buffer_add_text(text, " (");
    if (!findings->has_one_variant && findings->has_one_run && is_measured)
        buffer_add_text(text, json_get_text_or(row, "variant", ""));
    else if (!findings->has_one_variant)
        record_add_variant(text, row);
    if (!is_measured || !findings->has_one_run)
        buffer_printf(text, "%s%s", findings->has_one_variant ? "" : "; ", origin);
    buffer_add_char(text, ')');
}

static void write_highest(const struct findings *findings, const json_t *rows, const char *metric,
                          const char *what)
{
    const json_t *row = rows_highest(rows, metric);
    const json_t *spread = json_object_get(json_object_get(row, "spread"), metric);
    const struct field *field = field_find(cell_fields, metric);
    struct buffer text = {0};

    if (!row)
        return;
    buffer_printf(&text, "%s is ", what);
    field_add_figure(&text, json_get_number(row, metric));
    buffer_printf(&text, " %s", field->unit);
    if (!isnan(json_get_number(spread, "ci_low"))) {
        buffer_add_text(&text, " (95% interval ");
        field_add_figure(&text, json_get_number(spread, "ci_low"));
        buffer_add_text(&text, " to ");
        field_add_figure(&text, json_get_number(spread, "ci_high"));
        buffer_add_char(&text, ')');
    }
    buffer_add_text(&text, ", at ");
    record_add_setting(&text, row);
    if (field->role == ROLE_ENERGY)
        buffer_printf(&text, ", counting %s power",
                      json_get_text_or(row, "power_boundary", "unstated"));
    add_whose(&text, findings, row);
    buffer_add_char(&text, '.');
    page_paragraph(findings->page, "- ", &text);
}

/* Efficiencies are ranked only within one power boundary. */
static void write_records(const struct findings *findings, const json_t *rows)
{
    json_t *by_boundary = records_by(rows, "power_boundary"), *group = NULL;
    json_t *alone = json_pack("[ss]", "concurrency=1", "rate=null");
    json_t *of_one_user = records_matching(rows, alone);
    const char *ignored = NULL;

    json_object_foreach(by_boundary, ignored, group)
    {
        write_highest(findings, group, "tok_per_j", "The best efficiency");
    }
    write_highest(findings, rows, "throughput_tok_s", "The highest total");
    if (records_have(of_one_user, "user_tok_s_p50"))
        write_highest(findings, of_one_user, "user_tok_s_p50", "The most that one user gets");
    else
        write_highest(findings, of_one_user, "decode_tok_s_p50",
                      "The fastest decoding for one user");
    json_decref(of_one_user);
    json_decref(alone);
    json_decref(by_boundary);
}

/* Under a schedule it includes the wait before sending. */
static double latency_of(const json_t *row)
{
    return json_get_number(row, json_get_text(row, "arrivals") ? "response_p50_ms" : "e2e_p50_ms");
}

static void add_load(struct buffer *text, const json_t *row, const char *axis)
{
    buffer_printf(text, strcmp(axis, "rate") ? "%g at once" : "%g req/s",
                  json_get_number(row, axis));
}

/* The knee is where throughput over latency peaks: beyond it, latency grows the faster. */
static void write_bend(const struct findings *findings, const json_t *sweep, const char *axis)
{
    const json_t *knee = NULL, *next = NULL;
    struct buffer text = {0};
    double best = 0;

    for (size_t i = 0; i < json_array_size(sweep); i++) {
        const json_t *row = json_array_get(sweep, i);
        double merit = json_get_number(row, "throughput_tok_s") / latency_of(row);

        if (!isfinite(merit))
            return;
        if (merit > best) {
            best = merit;
            knee = row;
            next = json_array_get(sweep, i + 1);
        }
    }
    if (!knee)
        return;
    buffer_add_text(&text, next ? "Latency bends after " : "Latency does not bend up to ");
    add_load(&text, knee, axis);
    if (json_get_integer(knee, "output_tokens"))
        buffer_printf(&text, ", for replies of %lld tokens",
                      json_get_integer(knee, "output_tokens"));
    if (next) {
        buffer_add_text(&text, ": with ");
        add_load(&text, next, axis);
        buffer_printf(&text, ", a request takes %.2f times as long, for %.2f times the throughput",
                      latency_of(next) / latency_of(knee),
                      json_get_number(next, "throughput_tok_s") /
                          json_get_number(knee, "throughput_tok_s"));
    } else {
        buffer_add_text(&text, ": throughput has grown more than the time that a request takes");
    }
    add_whose(&text, findings, knee);
    buffer_add_char(&text, '.');
    page_paragraph(findings->page, "- ", &text);
}

/* For each variant, of the last of its longest sweeps, which has the longest replies. */
static void write_bends(const struct findings *findings, const json_t *rows, const char *axis)
{
    json_t *sweeps = sweeps_along(rows, axis);
    const json_t *longest = NULL;
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(sweeps); i++) {
        if (sweep_says_as_much(json_array_get(sweeps, i), longest))
            longest = json_array_get(sweeps, i);
        if (records_share_variant(group_first(sweeps, i), group_first(sweeps, i + 1)))
            continue;
        if (json_array_size(longest) > 2 && !isnan(latency_of(json_array_get(longest, 0))) &&
            count++ < MOST_BENDS)
            write_bend(findings, longest, axis);
        longest = NULL;
    }
    if (count > MOST_BENDS)
        notes_add(findings->page, "Where latency bends for the other variants is left out; choose "
                                  "one with --where.");
    json_decref(sweeps);
}

void findings_write(const struct page *page, const json_t *summary)
{
    const json_t *rows = json_object_get(summary, "rows");
    json_t *by_origin = records_by(rows, "origin"), *group = NULL;
    json_t *by_run = records_by(rows, "run_id");
    struct findings findings = {page, true, json_object_size(by_run) == 1};
    const char *ignored = NULL;

    for (size_t i = 1; i < json_array_size(rows) && findings.has_one_variant; i++)
        findings.has_one_variant =
            records_share_variant(json_array_get(rows, 0), json_array_get(rows, i));
    if (!json_array_size(rows))
        notes_add(page, "No cell is valid, so there are no figures.");
    json_object_foreach(by_origin, ignored, group)
    {
        write_records(&findings, group);
    }
    write_bends(&findings, rows, "concurrency");
    write_bends(&findings, rows, "rate");
    json_decref(by_origin);
    json_decref(by_run);
}
