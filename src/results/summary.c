#include "results/summary.h"

#include "base/csv.h"
#include "base/file.h"
#include "results/energy_split.h"
#include "results/hypotheses.h"
#include "results/record.h"
#include "results/rows.h"
#include "results/search.h"
#include "results/store.h"
#include "results/wake.h"

#include <math.h>
#include <stdlib.h>

enum { LARGEST_SUMMARY = 1 << 30 };

static json_t *assemble(const json_t *study, const json_t *variants, const json_t *cells,
                        json_t *search)
{
    return json_pack("{sisOsOsOsos[]so}", "format", RESULTS_FORMAT, "study", study, "variants",
                     variants, "cells", cells, "rows", rows_from_cells(cells), "hypotheses",
                     "search", search);
}

/* What follows from a variant's cells, and what they take from it. */
static void complete_variant(json_t *variant, const json_t *study, const json_t *cells)
{
    const json_t *own_study = json_object_get(variant, "study");

    wake_find_step(variant, cells);
    energy_split_find(variant, cells);
    json_object_set_new(variant, "search",
                        search_describe(json_known(own_study) ? own_study : study, cells));
    for (size_t i = 0; i < json_array_size(cells); i++)
        json_put_number(json_array_get(cells, i), "perplexity",
                        json_get_number(variant, "perplexity"));
}

json_t *summary_new(const json_t *study, const json_t *variants, const json_t *cells)
{
    json_t *by_variant = records_by(cells, "variant"), *search = NULL;

    for (size_t i = 0; i < json_array_size(variants); i++) {
        json_t *variant = json_array_get(variants, i);

        complete_variant(variant, study,
                         json_object_get(by_variant, json_get_text_or(variant, "name", "")));
        search = search_better(search, json_object_get(variant, "search"));
    }
    json_decref(by_variant);
    return assemble(study, variants, cells, search ? json_incref(search) : json_object());
}

static json_t *read_store(const char *path, struct error *error)
{
    struct store *store = store_open(path, false, error);
    json_t *summary = store ? store_summary(store, error) : NULL;

    store_close(store);
    if (!summary)
        error->code = EXIT_USAGE;
    return summary;
}

static bool all_objects(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_object(json_array_get(list, i)))
            return false;
    return json_is_array(list);
}

/* A file that went through another program may have 4.0 for 4; anything else is refused. */
static bool conform(json_t *cell, const struct field *field)
{
    const json_t *value = json_object_get(cell, field->name);
    double number = json_get_number(cell, field->name);

    if (field->type == FIELD_INTEGER && json_is_real(value) && number == floor(number) &&
        fabs(number) < 1e18) {
        json_put_integer(cell, field->name, (long long)number);
        return true;
    }
    return !json_known(value) || (field->type == FIELD_TEXT      ? json_is_string(value)
                                  : field->type == FIELD_INTEGER ? json_is_integer(value)
                                  : field->type == FIELD_REAL    ? json_is_number(value)
                                  : field->type == FIELD_BOOLEAN ? json_is_boolean(value)
                                                                 : json_is_array(value));
}

static bool conform_cells(const json_t *cells, const char *path, struct error *error)
{
    for (size_t i = 0; i < json_array_size(cells); i++)
        for (const struct field *field = cell_fields; field->name; field++)
            if (!conform(json_array_get(cells, i), field))
                return fail(
                    error, EXIT_USAGE,
                    "%s: %s of cell %zu has the wrong type; report on the run folder instead", path,
                    field->name, i + 1);
    return true;
}

static json_t *read_json(const char *path, struct error *error)
{
    struct buffer text = {0};
    json_error_t problem;

    if (!file_read_text(path, LARGEST_SUMMARY, &text, error)) {
        buffer_free(&text);
        return NULL;
    }

    bool looks_right = slice_starts(slice_trim(buffer_slice(&text)), "{");
    json_t *summary = json_loadb(buffer_text(&text), text.length, 0, &problem);
    double format = json_get_number(summary, "format");

    buffer_free(&text);
    if (looks_right && !summary)
        error_set(error, EXIT_USAGE,
                  "%s:%d: the JSON is broken or cut (%s); report on its run folder instead", path,
                  problem.line, problem.text);
    else if (format > RESULTS_FORMAT)
        error_set(error, EXIT_USAGE, "%s has format %g, from a newer tokdyno; upgrade to read it",
                  path, format);
    else if (!(format >= 1) || !all_objects(json_object_get(summary, "cells")) ||
             !all_objects(json_object_get(summary, "variants")))
        error_set(error, EXIT_USAGE, "%s is not a run folder, a run.sqlite or a summary.json",
                  path);
    else if (conform_cells(json_object_get(summary, "cells"), path, error))
        return summary;
    json_decref(summary);
    return NULL;
}

static json_t *read_source(const char *path, struct error *error)
{
    if (!file_is_folder(path))
        return store_is_store(path) ? read_store(path, error) : read_json(path, error);

    char *store = path_join(path, STORE_FILE), *export = path_join(path, "summary.json");
    json_t *summary = file_exists(store)    ? read_store(store, error)
                      : file_exists(export) ? read_json(export, error)
                                            : NULL;

    if (!file_exists(store) && !file_exists(export))
        error_set(error, EXIT_USAGE,
                  "%s holds no " STORE_FILE "; name a run's own folder, such as results/run", path);
    free(store);
    free(export);
    return summary;
}

/* A run that is named twice, as a folder and as its summary, must not double its repeats. */
static void take_cells(json_t *by_identity, const json_t *cells, const json_t *filters)
{
    struct buffer key = {0};

    for (size_t i = 0; i < json_array_size(cells); i++) {
        const json_t *cell = json_array_get(cells, i);

        buffer_clear(&key);
        record_add_key(&key, cell, false);
        record_add_key(&key, cell, true);

        const json_t *seen = json_object_get(by_identity, key.data);
        if (record_matches_all(cell, filters) &&
            (!seen || json_get_integer(seen, "attempt") < json_get_integer(cell, "attempt")))
            json_object_set_new(by_identity, key.data, record_complete(cell_fields, cell));
    }
    buffer_free(&key);
}

static void take_variants(json_t *variants, const json_t *more)
{
    for (size_t i = 0; i < json_array_size(more); i++) {
        bool seen = false;

        for (size_t j = 0; j < json_array_size(variants); j++)
            seen = seen || json_equal(json_array_get(variants, j), json_array_get(more, i));
        if (!seen)
            json_array_append(variants, json_array_get(more, i));
    }
}

json_t *summary_read(const json_t *paths, const json_t *filters, struct error *error)
{
    json_t *study = json_object(), *variants = json_array(), *cells = json_array();
    json_t *by_identity = json_object(), *search = json_object(), *cell = NULL, *summary = NULL;
    json_t *hypotheses = json_array();
    const char *ignored = NULL;
    bool good = true;

    for (size_t i = 0; good && i < json_array_size(filters); i++)
        good = record_check_filter(json_string_value(json_array_get(filters, i)), error);
    for (size_t i = 0; good && i < json_array_size(paths); i++) {
        json_t *source = read_source(json_string_value(json_array_get(paths, i)), error);

        good = source != NULL;
        if (json_array_size(paths) == 1) {
            json_object_update(study, json_object_get(source, "study"));
            json_object_update(search, json_object_get(source, "search"));
        }
        hypotheses_join(hypotheses, json_object_get(source, "hypotheses"));
        take_variants(variants, json_object_get(source, "variants"));
        take_cells(by_identity, json_object_get(source, "cells"), filters);
        json_decref(source);
    }
    json_object_foreach(by_identity, ignored, cell)
    {
        json_array_append(cells, cell);
    }
    if (good)
        summary = assemble(study, variants, cells, json_incref(search));
    if (good)
        hypotheses_judge(summary, hypotheses, json_array_size(filters) > 0);
    json_decref(hypotheses);
    json_decref(search);
    json_decref(by_identity);
    json_decref(cells);
    json_decref(variants);
    json_decref(study);
    return summary;
}

void summary_add_csv(struct buffer *out, const json_t *records, const json_t *extra)
{
    json_t *names = json_array(), *values = json_array();

    for (const struct field *field = cell_fields; field->name; field++)
        json_array_append_new(names, json_string(field->name));
    if (extra)
        json_array_extend(names, (json_t *)extra);
    csv_add_line(out, names);
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_array_clear(values);
        for (size_t j = 0; j < json_array_size(names); j++) {
            json_t *value = json_object_get(json_array_get(records, i),
                                            json_string_value(json_array_get(names, j)));
            json_array_append(values, value ? value : json_null());
        }
        csv_add_line(out, values);
    }
    json_decref(names);
    json_decref(values);
}
