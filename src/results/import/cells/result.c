#include "results/import/cells/result.h"

#include "base/text/text.h"

#include <math.h>
#include <stdlib.h>

enum { SUM_DIGITS = 32 };

void results_free(result_list *results)
{
    for (size_t i = 0; i < results->count; i++) {
        struct imported_result *result = results->items[i];

        record_unref(result->cell);
        json_decref(result->settings);
        json_decref(result->tie_breakers);
        json_decref(result->numbers);
        json_decref(result->stamp);
        free(result);
    }
    free((void *)results->items);
    *results = (result_list){0};
}

static void add_value(struct buffer *out, const json_t *value)
{
    double number = json_number_value(value);
    float rounded = (float)fmax(-1e38, fmin(number, 1e38)); /* a spreadsheet keeps fewer digits */

    if (json_is_number(value))
        buffer_add(out, &rounded, sizeof rounded);
    else
        json_write_plain(out, value);
}

/* The same for a setting in JSON and in CSV, which write lists, booleans and thousands unalike. */
static void add_setting(struct buffer *out, const char *name, const json_t *value)
{
    struct buffer text = {0};

    json_write_plain(&text, value);
    buffer_printf(out, "%s=", name);
    if (!strcmp(buffer_text(&text), "true") || !strcmp(buffer_text(&text), "false"))
        buffer_add_char(out, text.data[0] == 't' ? '1' : '0');
    else if (!strchr("[{", buffer_text(&text)[0]))
        for (size_t i = 0; i < text.length; i++)
            buffer_add(out, text.data + i, !strchr(".,", text.data[i]));
    buffer_free(&text);
}

/* The members' digests are combined by XOR, so their order does not count. */
static void add_settings(struct buffer *out, json_t *settings)
{
    char sum[SUM_DIGITS] = {0};
    struct buffer member = {0}, digest = {0};
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(settings, name, value)
    {
        buffer_clear(&member);
        buffer_clear(&digest);
        add_setting(&member, name, value);
        text_add_digest(&digest, buffer_slice(&member), SUM_DIGITS);
        for (size_t i = 0; i < SUM_DIGITS; i++)
            sum[i] = (char)(sum[i] ^ digest.data[i]);
    }
    buffer_add(out, sum, sizeof sum);
    buffer_free(&member);
    buffer_free(&digest);
}

void result_digest(char digest[RESULT_ID_DIGITS + 1], struct slice text)
{
    struct buffer digits = {0};

    text_add_digest(&digits, text, RESULT_ID_DIGITS);
    slice_copy(buffer_slice(&digits), digest, RESULT_ID_DIGITS + 1);
    buffer_free(&digits);
}

static void add_stamp(struct buffer *out, const struct imported_result *result)
{
    for (size_t i = 0; i < json_array_size(result->stamp); i++)
        add_value(out, json_array_get(result->stamp, i));
}

void result_identify(struct imported_result *result)
{
    double start = record_number(result->cell, FIELD_T_START);
    struct buffer values = {0};

    FOR_EACH_FIELD (field, cell_schema) {
        if (!record_known(result->cell, field->id))
            continue;

        json_t *value = record_field_to_json(result->cell, field->id);
        buffer_add_text(&values, field->name);
        add_value(&values, value);
        json_decref(value);
    }
    add_settings(&values, result->settings);
    add_settings(&values, result->tie_breakers);
    result_digest(result->ids.content, buffer_slice(&values));
    if (!*result->ids.essentials)
        memcpy(result->ids.essentials, result->ids.content, sizeof result->ids.content);
    add_stamp(&values, result);
    buffer_printf(&values, "%.0f", start); /* too long a number for add_value */
    if (json_array_size(result->stamp) || start > 0)
        result_digest(result->ids.identity, buffer_slice(&values));
    buffer_free(&values);
}

void result_put_ids(const struct imported_result *result)
{
    record_set_textf(result->cell, FIELD_IMPORT_ID, "%s%s%s", result->ids.essentials,
                     *result->ids.identity ? "-" : "", result->ids.identity);
}

struct result_ids result_ids_of(const struct record *cell)
{
    struct slice text = slice_of(record_text_or(cell, FIELD_IMPORT_ID, ""));
    struct result_ids ids = {0};

    slice_copy(text, ids.essentials, sizeof ids.essentials);
    if (text.length > RESULT_ID_DIGITS)
        slice_copy(slice_from(text, RESULT_ID_DIGITS + 1), ids.identity, sizeof ids.identity);
    return ids;
}

void results_run_id(const result_list *results, char id[RESULT_ID_DIGITS + 1])
{
    struct buffer values = {0};

    for (size_t i = 0; i < results->count; i++) {
        if (record_known(results->items[i]->cell, FIELD_RUN_ID))
            continue;
        buffer_add_text(&values, results->items[i]->ids.content);
        add_stamp(&values, results->items[i]);
    }
    result_digest(id, buffer_slice(&values));
    buffer_free(&values);
}
