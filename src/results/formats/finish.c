#include "results/formats/finish.h"

#include "base/text.h"
#include "results/record.h"

#include <math.h>

enum { ID_DIGITS = 16 };

static const char *const of_variant[] = {"credit", "conditions_note"};

static void put_default(json_t *record, const char *name, json_t *value)
{
    if (value && !json_known(json_object_get(record, name)))
        json_object_set(record, name, value);
}

void import_put_basis(json_t *variant, const char *text_and_method)
{
    struct buffer basis = {0}, digest = {0};

    buffer_printf(&basis, "%s\n%s", text_and_method, json_get_text_or(variant, "model_label", ""));
    text_add_digest(&digest, buffer_slice(&basis), ID_DIGITS);
    json_put_text(variant, "perplexity_basis", digest.data);
    buffer_free(&basis);
    buffer_free(&digest);
}

/* Of the values, not the bytes, so that a copy saved by a spreadsheet is the same run. */
static json_t *run_id_of(const json_t *cells)
{
    struct buffer values = {0}, digest = {0};

    for (size_t i = 0; i < json_array_size(cells); i++) {
        json_t *cell = json_array_get(cells, i), *value = NULL;
        const char *name = NULL;

        if (json_get_text(cell, "run_id"))
            continue;
        json_object_foreach(cell, name, value)
        {
            double number = json_number_value(value);
            float rounded = (float)fmax(-1e38, fmin(number, 1e38)); /* it keeps 15 digits */

            buffer_add_text(&values, name);
            if (json_is_number(value))
                buffer_add(&values, &rounded, sizeof rounded);
            else
                json_write_plain(&values, value);
        }
    }
    text_add_digest(&digest, buffer_slice(&values), ID_DIGITS);

    json_t *id = json_string(digest.data);
    buffer_free(&values);
    buffer_free(&digest);
    return id;
}

/* A new object of what may tell a cell's configuration from another's. */
static json_t *traits_of(const struct import *import, size_t index)
{
    static const char *const labels[] = {"model",          "quant",    "topology", "engine",
                                         "engine_version", "hardware", "devices",  "nodes"};
    const json_t *cell = json_array_get(import->cells, index);
    json_t *traits = json_object();

    for (size_t i = 0; i < COUNT_OF(labels); i++)
        put_default(traits, labels[i], json_object_get(cell, labels[i]));
    json_object_update(traits, json_array_get(import->settings, index));
    return traits;
}

static void note_differences(json_t *varying, json_t *traits, const json_t *others)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(traits, name, value)
    {
        if (!json_same(value, json_object_get(others, name)))
            json_put_bool(varying, name, true);
    }
}

static void name_variant(json_t *cell, json_t *traits, const json_t *varying)
{
    struct buffer text = {0};
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(traits, name, value)
    {
        if (!json_object_get(varying, name))
            continue;
        buffer_add_text(&text, text.length ? " " : "");
        if (!json_is_string(value) || !json_object_get(cell, name))
            buffer_printf(&text, "%s=", name);
        json_write_plain(&text, value);
    }
    json_put_text(cell, "variant", text.length ? text.data : "default");
    buffer_free(&text);
}

/* Where the file names no variant, it is named by whatever differs within the file. */
static void name_variants(const struct import *import)
{
    json_t *all = json_array(), *varying = json_object(), *first = NULL;

    for (size_t i = 0; i < json_array_size(import->cells); i++) {
        bool is_named = json_get_text(json_array_get(import->cells, i), "variant");
        json_t *traits = is_named ? json_null() : traits_of(import, i);

        json_array_append_new(all, traits);
        if (is_named)
            continue;
        first = first ? first : traits;
        note_differences(varying, traits, first);
        note_differences(varying, first, traits);
    }
    for (size_t i = 0; i < json_array_size(all); i++)
        if (json_known(json_array_get(all, i)))
            name_variant(json_array_get(import->cells, i), json_array_get(all, i), varying);
    json_decref(all);
    json_decref(varying);
}

/* A stated repeat stays, unless an earlier row has it; the others follow the highest. */
static void number_repeats(const json_t *cells)
{
    json_t *rows = json_object(), *of_cells = json_array();
    struct buffer key = {0};

    for (size_t i = 0; i < json_array_size(cells); i++) {
        json_t *cell = json_array_get(cells, i), *taken = NULL;
        long long repeat = json_get_integer(cell, "repeat");

        buffer_clear(&key);
        record_add_key(&key, cell, false);
        if (!(taken = json_object_get(rows, key.data)))
            json_object_set_new_nocheck(rows, key.data, taken = json_object());
        json_array_append(of_cells, taken);
        buffer_clear(&key);
        buffer_printf(&key, "%lld", repeat);
        if (!json_object_get(cell, "repeat") || json_object_get(taken, key.data)) {
            json_object_del(cell, "repeat");
            continue;
        }
        json_put_bool(taken, key.data, true);
        if (repeat >= json_get_integer(taken, "next"))
            json_put_integer(taken, "next", repeat + 1);
    }
    for (size_t i = 0; i < json_array_size(cells); i++) {
        json_t *cell = json_array_get(cells, i), *taken = json_array_get(of_cells, i);

        if (json_object_get(cell, "repeat"))
            continue;
        json_put_integer(cell, "repeat", json_get_integer(taken, "next"));
        json_put_integer(taken, "next", json_get_integer(taken, "next") + 1);
    }
    json_decref(rows);
    json_decref(of_cells);
    buffer_free(&key);
}

/* A variant has the labels that all its cells share. */
static void join_variant(json_t *variant, json_t *cell, bool is_first)
{
    if (!is_first &&
        !json_same(json_object_get(cell, "model_label"), json_object_get(variant, "model_label")))
        json_put_bool(variant, "several_models", true);
    for (const struct field *field = cell_fields; field->name; field++) {
        if (field->role != ROLE_LABEL && strcmp(field->name, "perplexity") != 0)
            continue;

        json_t *value = json_object_get(cell, field->name);
        if (is_first || !json_same(value, json_object_get(variant, field->name)))
            json_object_set(variant, field->name, is_first && value ? value : json_null());
    }
    for (size_t i = 0; i < COUNT_OF(of_variant); i++) {
        if (json_known(json_object_get(cell, of_variant[i])))
            json_object_set(variant, of_variant[i], json_object_get(cell, of_variant[i]));
        json_object_del(cell, of_variant[i]);
    }
}

static json_t *new_variant(const struct format *format, const json_t *cell)
{
    return json_pack("{sOsOsss[]ss?ss?}", "name", json_object_get(cell, "variant"), "source",
                     json_object_get(cell, "source"), "imported_from", format->name, "cuts",
                     "credit", format->credit, "conditions_note", format->conditions);
}

static void make_variants(struct import *import)
{
    json_t *by_key = json_object(), *variant = NULL;
    struct buffer key = {0};
    const char *ignored = NULL;

    for (size_t i = 0; i < json_array_size(import->cells); i++) {
        json_t *cell = json_array_get(import->cells, i);
        bool is_first = !(variant = json_object_get(by_key, record_variant_key(&key, cell)));

        if (is_first)
            json_object_set_new_nocheck(by_key, key.data,
                                        variant = new_variant(import->format, cell));
        join_variant(variant, cell, is_first);
    }
    json_object_foreach(by_key, ignored, variant)
    {
        const char *conditions = import->format->conditions;

        /* Without a method that the format fixes, a perplexity compares within its run only. */
        if (json_known(json_object_get(variant, "perplexity")))
            import_put_basis(variant, conditions ? conditions : json_get_text(variant, "run_id"));
        json_array_append(import->variants, variant);
    }
    json_decref(by_key);
    buffer_free(&key);
}

json_t *import_finish(struct import *import, const char *source)
{
    name_variants(import);

    json_t *run_id = run_id_of(import->cells), *name = json_text(slice_of(source));
    json_t *imported = json_string("imported");

    for (size_t i = 0; i < json_array_size(import->variants); i++)
        put_default(json_array_get(import->variants, i), "source", name);
    for (size_t i = 0; i < json_array_size(import->cells); i++) {
        json_t *cell = json_array_get(import->cells, i);

        put_default(cell, "run_id", run_id);
        put_default(cell, "source", name);
        put_default(cell, "origin", imported);
        put_default(cell, "model_label", json_object_get(cell, "model"));
    }
    number_repeats(import->cells);
    make_variants(import);
    json_decref(run_id);
    json_decref(name);
    json_decref(imported);
    return json_pack("{sOsO}", "cells", import->cells, "variants", import->variants);
}
