#include "results/import/duplicates.h"

#include "record/cell.h"
#include "record/groups.h"
#include "results/import/import.h"

#include <stdlib.h>

/* The results of one imported file. A merged folder may hold those of several. */
struct imported_file {
    struct records *cells;
    size_t place;
};

typedef ARRAY(struct imported_file) file_list;

struct seen_results {
    json_t *identities;
    json_t *holders; /* for the essentials of each result, a list of the files that hold them */
    json_t *copies;  /* the addresses of the cells to remove */
};

static struct result_ids ids_at(const struct imported_file *file, size_t index)
{
    return result_ids_of(records_at(file->cells, index));
}

/* The largest file keeps its results, so that repeats stay together; then the more exact one. */
static int by_rank(const void *left, const void *right)
{
    const struct imported_file *a = left, *b = right;

    if (records_count(a->cells) != records_count(b->cells))
        return records_count(a->cells) > records_count(b->cells) ? -1 : 1;

    bool a_is_exact = ids_at(a, 0).identity[0], b_is_exact = ids_at(b, 0).identity[0];
    if (a_is_exact != b_is_exact)
        return a_is_exact ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

static void add_files(file_list *files, const struct records *cells)
{
    struct record_groups runs = {0};

    FOR_EACH_RECORD (cell, cells)
        if (record_known(cell, FIELD_IMPORT_ID))
            record_groups_add(&runs, record_text_or(cell, FIELD_RUN_ID, ""), cell);
    for (size_t i = 0; i < runs.count; i++) {
        struct imported_file file = {records_ref(runs.items[i].records), files->count};

        ARRAY_PUSH(*files, file);
    }
    record_groups_free(&runs);
}

/* A holder is the set of a file's essentials. */
static bool is_held_by(const struct imported_file *file, const json_t *holder)
{
    FOR_EACH_RECORD (cell, file->cells) {
        struct result_ids ids = result_ids_of(cell);

        if (*ids.identity || !json_object_get(holder, ids.essentials))
            return false;
    }
    return true;
}

static bool is_within_another(const struct imported_file *file, const json_t *holders)
{
    struct result_ids first = ids_at(file, 0);
    const json_t *candidates = json_object_get(holders, first.essentials);

    for (size_t i = 0; records_count(file->cells) > 1 && i < json_array_size(candidates); i++)
        if (is_held_by(file, json_array_get(candidates, i)))
            return true;
    return false;
}

static void add_holder(json_t *holders, const struct imported_file *file)
{
    json_t *holder = json_object();

    FOR_EACH_RECORD (cell, file->cells) {
        struct result_ids ids = result_ids_of(cell);

        if (json_object_get(holder, ids.essentials))
            continue;
        json_put_bool(holder, ids.essentials, true);
        if (!json_object_get(holders, ids.essentials))
            json_object_set_new(holders, ids.essentials, json_array());
        json_array_append(json_object_get(holders, ids.essentials), holder);
    }
    json_decref(holder);
}

static void find_copies(const struct imported_file *file, const struct seen_results *seen)
{
    bool is_whole_copy = is_within_another(file, seen->holders);

    if (!is_whole_copy)
        add_holder(seen->holders, file);
    FOR_EACH_RECORD (cell, file->cells) {
        struct result_ids ids = result_ids_of(cell);
        uintptr_t address = (uintptr_t)cell;

        if (is_whole_copy || json_object_get(seen->identities, ids.identity))
            json_object_setn_nocheck(seen->copies, (const char *)&address, sizeof address,
                                     json_true());
        else if (*ids.identity)
            json_put_bool(seen->identities, ids.identity, true);
    }
}

static bool is_copy(const struct record *cell, const json_t *copies)
{
    uintptr_t address = (uintptr_t)cell;

    return json_object_getn(copies, (const char *)&address, sizeof address);
}

/* The medians of `report --format csv` are a run of their own only where their run is absent. */
static bool is_median_of_known_run(const struct record *cell, const json_t *runs)
{
    struct slice id = slice_of(record_text_or(cell, FIELD_RUN_ID, ""));
    size_t suffix = strlen(ROWS_SUFFIX);

    return id.length > suffix && slice_is(slice_from(id, id.length - suffix), ROWS_SUFFIX) &&
           json_object_getn(runs, id.data, id.length - suffix);
}

static void remove_emptied_variants(struct summary *summary, const struct records *removed)
{
    struct record_map emptied = {0}, in_use = {0};
    struct records *kept = records_new();
    struct buffer key = {0};

    FOR_EACH_RECORD (cell, removed)
        record_map_put(&emptied, record_variant_key(&key, cell), cell);
    FOR_EACH_RECORD (cell, summary->cells)
        record_map_put(&in_use, record_variant_key(&key, cell), cell);
    FOR_EACH_RECORD (variant, summary->variants)
        if (!record_map_get(&emptied, record_variant_key(&key, variant)) ||
            record_map_get(&in_use, key.data))
            records_add(kept, variant);
    records_replace(&summary->variants, kept);
    record_map_free(&emptied);
    record_map_free(&in_use);
    buffer_free(&key);
}

static size_t remove_from(struct summary *summary, const json_t *copies, const json_t *runs)
{
    struct records *kept = records_new(), *removed = records_new();

    FOR_EACH_RECORD (cell, summary->cells)
        records_add(is_copy(cell, copies) || is_median_of_known_run(cell, runs) ? removed : kept,
                    cell);
    records_replace(&summary->cells, kept);

    size_t count = records_count(removed);
    if (count)
        remove_emptied_variants(summary, removed);
    records_unref(removed);
    return count;
}

long long duplicates_remove(const part_list *parts)
{
    struct seen_results seen = {json_object(), json_object(), json_object()};
    json_t *runs = json_object();
    file_list files = {0};
    long long removed = 0;

    for (size_t i = 0; i < parts->count; i++) {
        add_files(&files, parts->items[i].summary->cells);
        FOR_EACH_RECORD (variant, parts->items[i].summary->variants)
            json_put_bool(runs, record_text_or(variant, FIELD_RUN_ID, ""), true);
    }
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, by_rank);
    for (size_t i = 0; i < files.count; i++) {
        if (files.count > 1)
            find_copies(&files.items[i], &seen);
        records_unref(files.items[i].cells);
    }
    for (size_t i = 0; i < parts->count; i++)
        removed += parts->items[i].copies +
                   (long long)remove_from(parts->items[i].summary, seen.copies, runs);
    free(files.items);
    json_decref(seen.identities);
    json_decref(seen.holders);
    json_decref(seen.copies);
    json_decref(runs);
    return removed;
}
