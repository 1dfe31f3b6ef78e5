#include "results/formats/import.h"

#include "base/embedded.h"
#include "base/json_values.h"
#include "base/text.h"
#include "results/formats/finish.h"

#include <stdio.h>

enum { LARGEST_FILE = 1 << 30, MOST_TITLE_LINES = 200, LONGEST_HEADER = 1 << 16 };

void import_add(struct import *import, json_t *cell, json_t *settings)
{
    import_judge(import, cell);
    json_array_append_new(import->cells, cell);
    json_array_append_new(import->settings, settings ? settings : json_null());
}

void import_remark(struct import *import, const char *text)
{
    json_t *remark = json_object_get(import->remarks, text);

    if (!remark) {
        remark = json_pack("{sI}", "line", (json_int_t)import->entry.line);
        json_object_set_new_nocheck(import->remarks, text, remark);
    }
    json_put_integer(remark, "count", json_get_integer(remark, "count") + 1);
}

void import_remark_once(struct import *import, const char *text)
{
    json_object_set_new_nocheck(import->remarks, text, json_object());
}

static void tell_remarks(const struct import *import, const struct notices *notices)
{
    const char *text = NULL;
    json_t *remark = NULL;

    json_object_foreach(import->remarks, text, remark)
    {
        long long count = json_get_integer(remark, "count");

        if (!count)
            notify(notices, "%s: %s", import->entry.text->name, text);
        else
            notify(notices, "%s:%lld: %lld row%s: %s", import->entry.text->name,
                   json_get_integer(remark, "line"), count, plural(count), text);
    }
}

static bool is_of_format(struct entry *entry, const struct format *format, enum layout layout)
{
    return (format->layouts & layout) &&
           (format->knows ? format->knows(entry) : entry_has(entry, format->signs));
}

static const struct format *format_of(struct entry *entry, enum layout layout)
{
    const struct format *const *format = formats;

    while (*format && !is_of_format(entry, *format, layout))
        format++;
    return *format;
}

/* Takes the reference. False once there is no use in going on. */
static bool read_object(struct import *import, json_t *object, size_t line, enum layout layout)
{
    struct entry *entry = &import->entry;

    entry->object = object;
    entry_begin(entry, line);
    if (!import->format)
        import->format = format_of(entry, layout);
    if (import->format && !import->summary && is_of_format(entry, import->format, layout))
        import->format->read(import, entry);
    else if (import->format)
        text_reader_fail(entry->text, line,
                         "this does not go with the %s before it; keep one kind in a file",
                         import->format->name);
    json_decref(object);
    entry->object = NULL;
    return import->format && !entry->text->failed;
}

static void read_json(struct import *import, struct slice text)
{
    struct json_values values = json_values_start(import->entry.text, text);
    json_t *value = NULL;

    while ((value = json_values_next(&values)))
        if (!read_object(import, value, values.line, LAYOUT_JSON))
            break;
}

/* A value with no bar after it may have been cut short, so it is left out. */
static json_t *markdown_values(struct slice line)
{
    json_t *values = json_array();

    slice_split(&line, '|');
    while (memchr(line.data, '|', line.length))
        json_array_append_new(values, json_text(slice_trim(slice_split(&line, '|'))));
    return values;
}

static json_t *markdown_row(struct slice line, const json_t *names)
{
    json_t *row = json_object(), *values = markdown_values(line);

    for (size_t i = 0; i < json_array_size(names); i++)
        json_put_text(row, json_string_value(json_array_get(names, i)),
                      json_string_value(json_array_get(values, i)));
    json_decref(values);
    return row;
}

static bool is_ruler(struct slice line)
{
    size_t length = 0;

    while (length < line.length && strchr("|-: ", line.data[length]))
        length++;
    return length == line.length && slice_starts(line, "|") && memchr(line.data, '-', length);
}

/* The first line of text after the table that `rest` is in. */
static json_t *footer_of(struct slice rest)
{
    struct slice line = slice_of("");

    while (rest.length && slice_starts(line = slice_trim(slice_split(&rest, '\n')), "|"))
        line = slice_of("");
    while (rest.length && !line.length)
        line = slice_trim(slice_split(&rest, '\n'));
    return json_text(line);
}

/* Each row of each table is an object of texts, with the line after its table as "footer". */
static void read_markdown(struct import *import, struct slice rest, size_t number)
{
    json_t *names = NULL, *footer = NULL;

    for (; rest.length && !import->entry.text->failed; number++) {
        struct slice line = slice_trim(slice_split(&rest, '\n')), ahead = rest;

        if (!slice_starts(line, "|") || is_ruler(line))
            continue;
        if (is_ruler(slice_trim(slice_split(&ahead, '\n')))) {
            json_decref(names);
            json_decref(footer);
            names = markdown_values(line);
            footer = footer_of(rest);
        } else if (names) {
            json_t *row = markdown_row(line, names);

            json_object_set(row, "footer", footer);
            read_object(import, row, number, LAYOUT_MARKDOWN);
        }
    }
    json_decref(names);
    json_decref(footer);
}

static const struct format *format_of_header(struct slice line)
{
    struct error ignored;
    struct text_reader text = text_reader_of_bytes(line, "", &ignored);
    struct csv_reader csv = {0};
    struct entry entry = {.text = &text, .csv = &csv};
    const struct format *format = line.length < LONGEST_HEADER && csv_reader_start(&csv, &text)
                                      ? format_of(&entry, LAYOUT_CSV)
                                      : NULL;

    entry_free(&entry);
    csv_reader_free(&csv);
    text_reader_close(&text);
    return format;
}

static void start_afresh(struct import *import)
{
    json_array_clear(import->cells);
    json_array_clear(import->settings);
    json_array_clear(import->variants);
    json_object_clear(import->remarks);
}

static bool is_note(const struct csv_row *row)
{
    double number = 0;

    return row->ends.items[0] == row->text.length && !text_to_number(csv_field(row, 0), &number);
}

/* The row that a spreadsheet adds under a table. */
static bool is_total(const struct csv_row *row)
{
    static const char *const words[] = {"total",       "total:", "totals",
                                        "grand total", "sum",    "average"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (slice_is_any_case(csv_field(row, 0), words[i]))
            return true;
    return false;
}

/* Returns whether it must be read again. */
static bool read_rows(struct import *import, struct slice table, size_t line)
{
    struct entry *entry = &import->entry;
    struct text_reader *file = entry->text;
    struct text_reader text = text_reader_of_bytes(table, file->name, file->error);
    struct csv_reader csv;

    start_afresh(import);
    text.line = line;
    entry->text = &text;
    entry->csv = &csv;
    for (csv_reader_start(&csv, &text); !text.failed && csv_reader_next(&csv);) {
        entry_begin(entry, csv.row.line);
        if (is_note(&csv.row))
            import_remark(import, "a note with no figures, so not a cell");
        else if (is_total(&csv.row))
            import_remark(import, "a total of other rows, so not a cell");
        else
            import->format->read(import, entry);
    }

    bool again = !text.failed && entry_settle_marks(entry);
    file->failed = text.failed;
    entry->text = file;
    entry->csv = NULL;
    csv_reader_free(&csv);
    text_reader_close(&text);
    return again;
}

/* The header is the first line that some format knows; what precedes it is a title. */
static void read_csv(struct import *import, struct slice rest, size_t line)
{
    for (size_t titles = 0; rest.length && titles < MOST_TITLE_LINES; titles++) {
        struct slice table = rest;

        if ((import->format = format_of_header(slice_split(&rest, '\n')))) {
            if (read_rows(import, table, line + titles))
                read_rows(import, table, line + titles);
            return;
        }
    }
}

static bool looks_like_json(struct slice text)
{
    text = slice_trim(text);
    if (slice_starts(text, "["))
        text = slice_trim(slice_from(text, 1));
    return slice_starts(text, "{");
}

static void refuse_foreign(struct text_reader *text)
{
    text_reader_fail(text, text->line,
                     "this is not a run folder or a known kind of result; docs/sources.md lists "
                     "those, and a CSV file needs our field names, such as "
                     "concurrency,throughput_tok_s");
}

static bool read_whole(struct text_reader *text)
{
    if (!text_reader_begin(text))
        return false;
    while (text_reader_extend(text))
        if ((text->size == SIZE_MAX ? text_reader_ahead(text).length : text->size) > LARGEST_FILE)
            return text_reader_fail(text, 0, "it is over the limit of 1 GiB; split it");
    return !text->failed;
}

json_t *import_text(struct text_reader *text, const char *source, bool *is_foreign,
                    const struct notices *notices)
{
    *is_foreign = !text->failed;
    if (!read_whole(text))
        return NULL;

    struct import import = {.entry.text = text,
                            .cells = json_array(),
                            .settings = json_array(),
                            .variants = json_array(),
                            .remarks = json_object()};
    struct slice whole = text_reader_ahead(text);
    json_t *result = NULL;

    if (looks_like_json(whole)) {
        read_json(&import, whole);
    } else {
        read_csv(&import, whole, text->line);
        if (!import.format)
            read_markdown(&import, whole, text->line);
    }
    *is_foreign = !import.format && !text->failed;
    if (*is_foreign)
        refuse_foreign(text);
    if (!import.summary && !json_array_size(import.cells) && !json_array_size(import.variants))
        import_remark_once(&import, "it holds no cells");
    if (!text->failed) {
        tell_remarks(&import, notices);
        result = import.summary ? json_incref(import.summary) : import_finish(&import, source);
    }
    entry_free(&import.entry);
    json_decref(import.cells);
    json_decref(import.settings);
    json_decref(import.variants);
    json_decref(import.summary);
    json_decref(import.remarks);
    return result;
}

json_t *import_builtin(const char *name, struct error *error)
{
    char path[128];
    bool is_foreign = false;

    snprintf(path, sizeof path, "baselines/%s.csv", name + strlen(BUILTIN_PREFIX));
    if (!embedded(path).length) {
        error_set(error, EXIT_USAGE, "there is no %s; the paper's Table 2 is builtin:sada2025",
                  name);
        return NULL;
    }

    struct text_reader text = text_reader_of_bytes(embedded(path), name, error);
    json_t *result = import_text(&text, name, &is_foreign, NULL);
    text_reader_close(&text);
    return result;
}
