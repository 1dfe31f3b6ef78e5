/* A table under our field names: cells.csv, the rows of `report --format csv`, or anyone's. */
#include "results/import/formats/own_csv.h"

#include "base/text/text.h"
#include "record/cell.h"
#include "results/import/import.h"

#include <math.h>
#include <stdio.h>

#define AS_MAPPING(name, field) {name, field},
static const struct mapping other_names[] = {OTHER_COLUMNS(AS_MAPPING){0}};
static const field_id of_variant[] = {FIELD_CREDIT, FIELD_CONDITIONS_NOTE};

/* Other tools have a request_rate too, which is the rate that they asked for. */
static bool knows(struct entry *entry)
{
    size_t known = 0, metrics = 0;

    FOR_EACH_FIELD (field, cell_schema) {
        bool has = entry_has(entry, field->name) ||
                   (field->id == FIELD_TOK_PER_J && entry_has(entry, "tok_s_per_w"));

        known += has;
        metrics += has && field->type == TYPE_REAL && field_is_metric(field) &&
                   field->id != FIELD_REQUEST_RATE;
    }
    return metrics && known > 1;
}

struct record *own_csv_cell(struct entry *entry)
{
    struct record *cell = record_new(NULL);

    entry_take(entry, other_names, cell);
    FOR_EACH_FIELD (field, cell_schema)
        entry_take_field(entry, (struct mapping){field->name, field->id}, cell);
    return cell;
}

/* A CSV file has a cell's notes on one line. */
static void part_notes(struct record *cell)
{
    const json_t *flags = record_json(cell, FIELD_FLAGS);
    struct buffer notes = {0}, start = {0};

    if (json_array_size(flags) < 2 || !record_text(cell, FIELD_NOTES))
        return;
    buffer_add_text(&notes, record_text(cell, FIELD_NOTES));
    for (size_t i = 1; i < json_array_size(flags); i++) {
        buffer_clear(&start);
        buffer_printf(&start, " %s: ", json_string_value(json_array_get(flags, i)));

        char *at = strstr(notes.data, start.data);
        if (at)
            *at = '\n';
    }
    record_set_text(cell, FIELD_NOTES, notes.data);
    buffer_free(&notes);
    buffer_free(&start);
}

static bool is_read(struct slice name)
{
    FOR_EACH_FIELD (field, cell_schema)
        if (text_is_name(name, field->name))
            return true;
    for (const struct mapping *other = other_names; other->from; other++)
        if (text_is_name(name, other->from))
            return true;
    for (size_t i = 0; i < COUNT_OF(of_variant); i++)
        if (text_is_name(name, field_name(of_variant[i])))
            return true;
    return !name.length;
}

/* A mistyped name would otherwise lose its figures without a word. */
static void remark_on_columns(struct import *import, const struct csv_row *header)
{
    struct buffer text = {0};

    for (size_t i = 0; i < header->ends.count; i++) {
        if (is_read(csv_field(header, i)))
            continue;
        buffer_add_text(
            &text,
            text.length ? ", " : "these columns are no fields of ours, so they give no figures: ");
        text_add_excerpt(&text, csv_field(header, i));
    }
    if (text.length)
        import_remark_once(import, text.data);
    buffer_free(&text);
}

/* Rows are medians. Under their run's own id they would pass for its first repeat. */
static void set_row_apart(struct import *import, struct record *cell)
{
    const char *run_id = record_text(cell, FIELD_RUN_ID);

    if (run_id)
        record_set_textf(cell, FIELD_RUN_ID, "%s" ROWS_SUFFIX, run_id);
    record_unset(cell, FIELD_IMPORT_ID);
    import_remark(import, "a median, read as one repeat; for intervals, name the run's cells");
}

static void take_intervals(struct entry *entry, struct record *cell)
{
    char low[96], high[96];

    FOR_EACH_FIELD (field, cell_schema) {
        snprintf(low, sizeof low, "%s_low", field->name);
        snprintf(high, sizeof high, "%s_high", field->name);
        if (field_is_metric(field) && (entry_has(entry, low) || entry_has(entry, high)))
            record_set_interval(
                cell, field->id,
                (struct interval){entry_number(entry, low), entry_number(entry, high)});
    }
}

/* In a run of ours the phase and the variant already tell these apart. */
static json_t *settings_among_notes(const struct record *cell)
{
    static const field_id notes[] = {
        FIELD_SOURCE,    FIELD_HOST,         FIELD_SERVER_ADDRESS,       FIELD_ARRIVALS,
        FIELD_TURNS,     FIELD_THINK_TIME_S, FIELD_SHARED_PREFIX_TOKENS, FIELD_SLO,
        FIELD_N_REPLICAS};
    json_t *settings = json_object();

    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (record_known(cell, notes[i]))
            json_object_set_new(settings, field_name(notes[i]),
                                record_field_to_json(cell, notes[i]));
    return settings;
}

/* Ours is the rate that was achieved. In other tools it is the one asked for, a round number. */
static void add_request_rate(const struct imported_result *result)
{
    double rate = record_number(result->cell, FIELD_REQUEST_RATE);

    if (!record_known(result->cell, FIELD_RATE) && !record_known(result->cell, FIELD_CONCURRENCY) &&
        fabs(20 * rate - round(20 * rate)) < 1e-9)
        json_put_number(result->tie_breakers, field_name(FIELD_REQUEST_RATE), rate);
}

static void read_row(struct import *import, struct entry *entry)
{
    struct record *cell = own_csv_cell(entry);
    bool is_median = entry_text(entry, field_name(FIELD_N_REPEATS));
    bool is_by_hand = !record_is_set(cell, FIELD_ATTEMPT) && !is_median;

    if (record_is_predicted(cell))
        take_intervals(entry, cell);
    else if (is_median)
        set_row_apart(import, cell);
    else if (!import_last(import))
        remark_on_columns(import, &entry->csv->header);
    for (size_t i = 0; i < COUNT_OF(of_variant); i++)
        entry_take_field(entry, (struct mapping){field_name(of_variant[i]), of_variant[i]}, cell);
    part_notes(cell);
    import_add(import, cell, is_by_hand ? settings_among_notes(cell) : NULL);
    if (!record_is_predicted(cell) && !is_median)
        import_add_extras(import, OTHER_NAMES);
    if (is_by_hand)
        add_request_rate(import_last(import));
}

const struct format own_csv_format = {.name = "tokdyno CSV",
                                      .layouts = LAYOUT_CSV,
                                      .knows = knows,
                                      .read = read_row,
                                      .forces_length = true,
                                      .has_our_fields = true};
