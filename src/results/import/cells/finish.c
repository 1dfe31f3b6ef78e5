#include "results/import/cells/finish.h"

#include "record/cell.h"
#include "results/import/cells/variant_names.h"
#include "results/import/formats/format.h"

#include <stdlib.h>

static const enum text_field of_variant[] = {FIELD_CREDIT, FIELD_CONDITIONS_NOTE};

static void put_default(struct record *record, enum text_field field, const char *text)
{
    if (text && !record_known(record, field))
        record_set_text(record, field, text);
}

void import_put_basis(struct record *variant, const char *text_and_method)
{
    struct buffer basis = {0};
    char digest[RESULT_ID_DIGITS + 1];

    buffer_printf(&basis, "%s\n%s", text_and_method,
                  record_text_or(variant, FIELD_MODEL_LABEL, ""));
    result_digest(digest, buffer_slice(&basis));
    record_set_text(variant, FIELD_PERPLEXITY_BASIS, digest);
    buffer_free(&basis);
}

/* Borrows those results that do not recur, as they do in files that were joined. */
static result_list distinct_results(const result_list *results)
{
    result_list distinct = {0};
    json_t *seen = json_object();

    for (size_t i = 0; i < results->count; i++) {
        struct imported_result *result = results->items[i];

        result_identify(result);

        const char *id = *result->ids.identity                      ? result->ids.identity
                         : record_known(result->cell, FIELD_REPEAT) ? result->ids.content
                                                                    : NULL;
        if (!id || !json_object_get(seen, id))
            ARRAY_PUSH(distinct, result);
        if (id)
            json_put_bool(seen, id, true);
    }
    json_decref(seen);
    return distinct;
}

/* A stated repeat stays, unless an earlier cell of the row has it; the others follow the highest.
 */
static void number_row(const struct records *cells)
{
    json_t *taken = json_object();
    long long next = 0;
    char key[32];

    FOR_EACH_RECORD (cell, cells) {
        long long repeat = record_integer(cell, FIELD_REPEAT);

        snprintf(key, sizeof key, "%lld", repeat);
        if (!record_known(cell, FIELD_REPEAT) || json_object_get(taken, key)) {
            record_unset(cell, FIELD_REPEAT);
            continue;
        }
        json_put_bool(taken, key, true);
        next = repeat >= next ? repeat + 1 : next;
    }
    FOR_EACH_RECORD (cell, cells)
        if (!record_known(cell, FIELD_REPEAT))
            record_set_integer(cell, FIELD_REPEAT, next++);
    json_decref(taken);
}

static void number_repeats(const struct records *cells)
{
    struct record_groups rows = {0};
    struct buffer key = {0};

    FOR_EACH_RECORD (cell, cells) {
        buffer_clear(&key);
        record_add_key(&key, cell, false);
        record_groups_add(&rows, key.data, cell);
    }
    for (size_t i = 0; i < rows.count; i++)
        number_row(rows.items[i].records);
    record_groups_free(&rows);
    buffer_free(&key);
}

/* A variant has the labels that all its cells share. */
static void join_variant(struct record *variant, struct record *cell, bool is_first)
{
    if (!is_first && !record_same(cell, variant, FIELD_MODEL_LABEL))
        record_set_bool(variant, FIELD_SEVERAL_MODELS, true);
    FOR_EACH_FIELD (field, cell_schema) {
        if (field->role != ROLE_LABEL && field->id != FIELD_PERPLEXITY)
            continue;
        if (is_first)
            record_copy_field(variant, cell, field->id);
        else if (!record_same(cell, variant, field->id))
            record_set_null(variant, field->id);
    }
    for (size_t i = 0; i < COUNT_OF(of_variant); i++) {
        if (record_known(cell, of_variant[i]))
            record_copy_field(variant, cell, of_variant[i]);
        record_unset(cell, of_variant[i]);
    }
}

static struct record *new_variant(const struct imported_result *result)
{
    struct record *variant = record_new(NULL);

    record_set_text(variant, FIELD_NAME, record_text(result->cell, FIELD_VARIANT));
    record_copy_field(variant, result->cell, FIELD_SOURCE);
    record_set_text(variant, FIELD_IMPORTED_FROM, result->format->name);
    record_set_json(variant, FIELD_CUTS, json_array());
    record_set_text(variant, FIELD_CREDIT, result->format->credit);
    record_set_text(variant, FIELD_CONDITIONS_NOTE, result->format->conditions);
    return variant;
}

static void make_variants(const result_list *results, struct records *variants)
{
    struct record_map by_key = {0};
    ARRAY(const char *) methods = {0};
    struct buffer key = {0};

    for (size_t i = 0; i < results->count; i++) {
        struct record *cell = results->items[i]->cell;
        struct record *variant = record_map_get(&by_key, record_variant_key(&key, cell));
        bool is_first = !variant;

        if (is_first) {
            records_take(variants, variant = new_variant(results->items[i]));
            record_map_put(&by_key, key.data, variant);
            ARRAY_PUSH(methods, results->items[i]->format->conditions);
        }
        join_variant(variant, cell, is_first);
    }
    for (size_t i = 0; i < methods.count; i++) {
        struct record *variant = records_at(by_key.records, i);

        /* Without a method that the format fixes, a perplexity compares within its run only. */
        if (record_known(variant, FIELD_PERPLEXITY))
            import_put_basis(variant, methods.items[i] ? methods.items[i]
                                                       : record_text(variant, FIELD_RUN_ID));
    }
    record_map_free(&by_key);
    free((void *)methods.items);
    buffer_free(&key);
}

/* A table often gives its credit once, in the first row. An export of ours names each row's run,
 * and may mix several people's data. */
static void share_credit(const result_list *results)
{
    if (!results->count || record_known(results->items[0]->cell, FIELD_RUN_ID))
        return;
    for (size_t i = 1; i < results->count; i++)
        if (record_known(results->items[i]->cell, FIELD_CREDIT))
            return;
    for (size_t i = 1; i < results->count; i++)
        put_default(results->items[i]->cell, FIELD_CREDIT,
                    record_text(results->items[0]->cell, FIELD_CREDIT));
}

void part_finish(struct source_part *part, const char *source)
{
    if (!part->is_imported)
        return;
    variants_sort_numbers(&part->results);

    result_list distinct = distinct_results(&part->results);
    char run_id[RESULT_ID_DIGITS + 1];

    part->copies = (long long)(part->results.count - distinct.count);
    results_run_id(&distinct, run_id);
    variants_name(&distinct);
    share_credit(&distinct);
    FOR_EACH_RECORD (variant, part->summary->variants)
        put_default(variant, FIELD_SOURCE, source);
    for (size_t i = 0; i < distinct.count; i++) {
        struct record *cell = distinct.items[i]->cell;

        if (!record_known(cell, FIELD_RUN_ID)) /* or it is known again by that; see join.c */
            result_put_ids(distinct.items[i]);
        put_default(cell, FIELD_RUN_ID, run_id);
        put_default(cell, FIELD_SOURCE, source);
        put_default(cell, FIELD_ORIGIN, origin_name(ORIGIN_IMPORTED));
        put_default(cell, FIELD_MODEL_LABEL, record_text(cell, FIELD_MODEL));
        if (i)
            record_share_values(cell, distinct.items[i - 1]->cell);
        records_add(part->summary->cells, cell);
    }
    number_repeats(part->summary->cells);
    make_variants(&distinct, part->summary->variants);
    free((void *)distinct.items);
    results_free(&part->results);
}
