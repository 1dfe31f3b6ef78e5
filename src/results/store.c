#include "results/store.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "results/hypotheses.h"
#include "results/record.h"
#include "results/sql.h"
#include "results/summary.h"

#include <inttypes.h>
#include <stdlib.h>

#define APPLICATION_ID 0x746B6479 /* "tkdy" */
#define OF_CELL                                                                                    \
    "c.run_id, c.variant, c.phase, c.repeat, c.attempt, c.load, c.input_tokens, c.output_tokens, " \
    "c.concurrency, c.rate, c.idle_gap_s"

enum { BUSY_PATIENCE_MS = 60000 }; /* someone may be reading it with sqlite3 */

struct store {
    sqlite3 *database;
    char *path;
    char run_id[40];
    bool is_blank; /* killed before its tables were made */
    bool is_in_batch;
};

static const struct field document_fields[] = {{.name = "record", .type = FIELD_LIST}, {0}};
static const struct field run_fields[] = {
    {.name = "record", .type = FIELD_LIST}, {.name = "hypotheses", .type = FIELD_LIST}, {0}};

static const struct {
    const char *name, *own_columns;
    const struct field *fields;
} tables[] = {
    {"cells", "id INTEGER PRIMARY KEY, key TEXT NOT NULL, superseded INTEGER NOT NULL DEFAULT 0",
     cell_fields},
    {"requests", "cell INTEGER NOT NULL REFERENCES cells, gaps_us BLOB", request_fields},
    {"sensors", "cell INTEGER NOT NULL REFERENCES cells", sensor_fields},
    {"variants", "name TEXT PRIMARY KEY", document_fields},
    {"run", "run_id TEXT NOT NULL", run_fields},
};

static bool check(struct store *store, int result, struct error *error)
{
    int kind = result & 0xFF, cause = sqlite3_system_errno(store->database);

    if (result == SQLITE_OK || result == SQLITE_DONE)
        return true;
    if (kind == SQLITE_NOTADB || kind == SQLITE_CORRUPT || kind == SQLITE_ERROR)
        return fail(error, EXIT_USAGE,
                    "%s is damaged, or is not tokdyno's (%s); use another folder", store->path,
                    sqlite3_errstr(result));
    return fail(error, EXIT_ENVIRONMENT, "cannot use %s: %s%s%s; %s, then run the same command",
                store->path, sqlite3_errstr(result), cause && kind != SQLITE_FULL ? ": " : "",
                cause && kind != SQLITE_FULL ? strerror(cause) : "",
                kind == SQLITE_BUSY ? "close the program that holds it"
                                    : "check the disk's free space and the permissions");
}

static int execute(struct store *store, const char *statements)
{
    return sqlite3_exec(store->database, statements, NULL, NULL, NULL);
}

/* Runs a statement with up to two text parameters, and gives its first value as a number. */
static int query(struct store *store, const char *sql, const char *first, const char *second,
                 long long *number)
{
    sqlite3_stmt *statement = NULL;
    int result = sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL);

    if (result != SQLITE_OK)
        return result;
    if (first)
        sqlite3_bind_text(statement, 1, first, -1, SQLITE_STATIC);
    if (second)
        sqlite3_bind_text(statement, 2, second, -1, SQLITE_STATIC);
    result = sqlite3_step(statement);
    if (number)
        *number = result == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return result == SQLITE_ROW || result == SQLITE_DONE ? SQLITE_OK : result;
}

static int begin_transaction(struct store *store)
{
    return sqlite3_get_autocommit(store->database) ? execute(store, "BEGIN IMMEDIATE") : SQLITE_OK;
}

static bool finish_transaction(struct store *store, int result, struct error *error)
{
    if (check(store, result || store->is_in_batch ? result : execute(store, "COMMIT"), error))
        return true;
    execute(store, "ROLLBACK");
    return false;
}

void store_begin_batch(struct store *store)
{
    store->is_in_batch = true;
}

bool store_end_batch(struct store *store, struct error *error)
{
    store->is_in_batch = false;
    return sqlite3_get_autocommit(store->database) || finish_transaction(store, SQLITE_OK, error);
}

static int create_tables(struct store *store)
{
    char text[128];
    int result = SQLITE_OK;

    for (size_t i = 0; i < COUNT_OF(tables) && !result; i++)
        result = sql_create_table(store->database, tables[i].name, tables[i].own_columns,
                                  tables[i].fields);
    snprintf(text, sizeof text, "%016" PRIx64, random_fresh_seed());
    if (!result)
        result =
            query(store, "INSERT INTO run (run_id, record) VALUES (?, '{}')", text, NULL, NULL);
    snprintf(text, sizeof text,
             "CREATE INDEX cells_by_key ON cells (key); PRAGMA application_id = %d; PRAGMA "
             "user_version = %d",
             APPLICATION_ID, RESULTS_FORMAT);
    return result ? result : execute(store, text);
}

static bool prepare_for_writing(struct store *store, struct error *error)
{
    int result = execute(store, "BEGIN IMMEDIATE");

    if (!result && store->is_blank)
        result = create_tables(store);
    for (size_t i = 0; i < COUNT_OF(tables) && !result; i++)
        result = sql_add_columns(store->database, tables[i].name, tables[i].fields);
    store->is_blank = false;
    return finish_transaction(store, result, error);
}

static bool check_format(struct store *store, struct error *error)
{
    long long application = 0, format = 0, objects = 0, programs = 0;
    int result = query(store, "PRAGMA application_id", NULL, NULL, &application);

    result = result ? result : query(store, "PRAGMA user_version", NULL, NULL, &format);
    result =
        result ? result : query(store, "SELECT count(*) FROM sqlite_master", NULL, NULL, &objects);
    result = result ? result
                    : query(store,
                            "SELECT count(*) FROM sqlite_master WHERE type = 'view' AND "
                            "lower(name) IN ('cells', 'requests', 'sensors', 'variants', 'run')",
                            NULL, NULL, &programs);
    if (!check(store, result, error))
        return false;
    store->is_blank = !objects;
    if (objects && (application != APPLICATION_ID || programs))
        return fail(error, EXIT_USAGE, "%s is a database, but not tokdyno's; use another folder",
                    store->path);
    return format <= RESULTS_FORMAT ||
           fail(error, EXIT_USAGE, "%s has format %lld, from a newer tokdyno; upgrade to open it",
                store->path, format);
}

static void take_run_id(json_t *record, void *context)
{
    struct store *store = context;
    slice_copy(slice_of(json_get_text_or(record, "run_id", "")), store->run_id,
               sizeof store->run_id);
}

bool store_is_store(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic] = "";
    FILE *file = file_is_regular(path) ? fopen(path, "re") : NULL;
    bool is_store = file && fread(start, 1, sizeof start, file) == sizeof start &&
                    !memcmp(start, magic, sizeof magic);

    if (file)
        fclose(file);
    return is_store;
}

struct store *store_open(const char *path, bool for_writing, struct error *error)
{
    struct store *store = memory_zeroed(1, sizeof *store);
    char *plain_path = path_join(*path == '/' ? "" : ".", path); /* never taken for a file: URI */

    store->path = memory_copy_text(path);
    /* A reader may write too: it is the one to roll back what a killed run left half done. */
    int result =
        sqlite3_open_v2(plain_path, &store->database,
                        SQLITE_OPEN_READWRITE | (for_writing ? SQLITE_OPEN_CREATE : 0), NULL);
    free(plain_path);
    if (result == SQLITE_OK) {
        sqlite3_busy_timeout(store->database, BUSY_PATIENCE_MS);
        sqlite3_db_config(store->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        sqlite3_db_config(store->database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    }
    if (check(store, result, error) && check_format(store, error) &&
        (!for_writing || prepare_for_writing(store, error)) &&
        (store->is_blank || check(store,
                                  sql_each_record(store->database, "SELECT run_id FROM run",
                                                  document_fields, take_run_id, store),
                                  error)))
        return store;
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    sqlite3_close(store->database);
    free(store->path);
    free(store);
}

const char *store_run_id(const struct store *store)
{
    return store->run_id;
}

struct sqlite3 *store_database(struct store *store)
{
    return store->database;
}

bool store_check(struct store *store, int result, struct error *error)
{
    return check(store, result, error);
}

bool store_check_is_one_run(struct store *store, struct error *error)
{
    long long is_merged = 0;

    return check(store,
                 query(store, "SELECT count(*) FROM run WHERE record LIKE ?",
                       "{\"" MERGED_KEY "\"%", NULL, &is_merged),
                 error) &&
           (!is_merged || fail(error, EXIT_USAGE,
                               "%s was made by merge, so no run can go on in it; choose another "
                               "folder with --out",
                               store->path));
}

static void append_cell(json_t *record, void *list)
{
    json_array_append_new(list, record_completed(cell_fields, record));
}

static void append_document(json_t *record, void *list)
{
    json_t *document = json_object_get(record, "record");

    if (json_is_object(document))
        json_array_append(list, document);
}

static void append_hypotheses(json_t *record, void *list)
{
    json_array_extend(list, json_object_get(record, "hypotheses"));
}

static json_t *read_list(struct store *store, const char *sql, const struct field *fields,
                         struct error *error)
{
    json_t *list = json_array();

    if (store->is_blank || check(store,
                                 sql_each_record(store->database, sql, fields,
                                                 fields == cell_fields  ? append_cell
                                                 : fields == run_fields ? append_hypotheses
                                                                        : append_document,
                                                 list),
                                 error))
        return list;
    json_decref(list);
    return NULL;
}

json_t *store_cells(struct store *store, struct error *error)
{
    return read_list(store, "SELECT * FROM cells WHERE NOT superseded ORDER BY id", cell_fields,
                     error);
}

json_t *store_variants(struct store *store, struct error *error)
{
    return read_list(store, "SELECT record FROM variants ORDER BY rowid", document_fields, error);
}

json_t *store_hypotheses(struct store *store, struct error *error)
{
    /* An older store may lack the column. */
    return read_list(store, "SELECT * FROM run", run_fields, error);
}

json_t *store_records(struct store *store, struct error *error)
{
    json_t *studies = read_list(store, "SELECT record FROM run", document_fields, error);
    json_t *variants = studies ? store_variants(store, error) : NULL;
    json_t *cells = variants ? store_cells(store, error) : NULL, *records = NULL;
    json_t *hypotheses = cells ? store_hypotheses(store, error) : NULL;

    if (hypotheses) {
        bool is_merged = json_object_get(json_array_get(studies, 0), MERGED_KEY);

        for (size_t i = 0; !is_merged && i < json_array_size(variants); i++)
            json_put_text(json_array_get(variants, i), "run_id", store->run_id);
        json_array_append_new(studies, json_object()); /* for a store that has none yet */
        records = summary_records(json_array_get(studies, 0), variants, cells);
        json_object_set(records, "hypotheses", hypotheses);
    }
    json_decref(hypotheses);
    json_decref(studies);
    json_decref(variants);
    json_decref(cells);
    return records;
}

json_t *store_summary(struct store *store, struct error *error)
{
    json_t *records = store_records(store, error);
    json_t *summary = records ? summary_new(records) : NULL;

    json_decref(records);
    return summary;
}

static int save_document(struct store *store, const char *sql, const json_t *document,
                         const char *name)
{
    struct buffer text = {0};

    json_write(&text, document, 0);

    int result = query(store, sql, text.data, name, NULL);
    buffer_free(&text);
    return result;
}

static int save_variant(struct store *store, const json_t *variant)
{
    return save_document(store,
                         "INSERT INTO variants (record, name) VALUES (?1, ?2) "
                         "ON CONFLICT (name) DO UPDATE SET record = ?1",
                         variant, json_get_text(variant, "name"));
}

bool store_save_hypotheses(struct store *store, const json_t *list, struct error *error)
{
    return check(store, save_document(store, "UPDATE run SET hypotheses = ?", list, NULL), error);
}

bool store_save_setup(struct store *store, const json_t *study, const json_t *variant, bool afresh,
                      struct error *error)
{
    int result = begin_transaction(store);

    result = result ? result : save_document(store, "UPDATE run SET record = ?", study, NULL);
    result = result ? result : save_variant(store, variant);
    if (!result && afresh)
        result = query(store, "UPDATE cells SET superseded = 1 WHERE variant = ?",
                       json_get_text(variant, "name"), NULL, NULL);
    return finish_transaction(store, result, error);
}

static int insert_cell(struct store *store, json_t *cell)
{
    struct buffer key = {0};
    sqlite3_stmt *insert = NULL;
    long long attempts = 0;

    record_add_key(&key, cell, true);

    /* A cell that was skipped is no attempt. */
    int result = query(store, "DELETE FROM cells WHERE key = ? AND status = 'skipped'", key.data,
                       NULL, NULL);
    result = result ? result
                    : query(store, "SELECT count(*) FROM cells WHERE key = ?", key.data, NULL,
                            &attempts);
    json_put_integer(cell, "attempt", attempts + 1);
    result = result ? result
                    : query(store, "UPDATE cells SET superseded = 1 WHERE key = ?", key.data, NULL,
                            NULL);
    result = result
                 ? result
                 : sql_prepare_insert(store->database, "cells", cell_fields, "key", NULL, &insert);
    if (!result) {
        sqlite3_bind_text(insert, 1, key.data, -1, SQLITE_STATIC);
        sql_bind_record(insert, cell_fields, cell);
        result = sql_step_insert(insert);
    }
    sqlite3_finalize(insert);
    buffer_free(&key);
    return result;
}

#if defined __BYTE_ORDER__ && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "gaps_us is stored little-endian"
#endif

static int insert_requests(struct store *store, long long cell, const struct request_feed *feed)
{
    sqlite3_stmt *insert = NULL;
    const uint32_t *gaps = NULL;
    size_t gap_count = 0;
    json_t *request = NULL;
    int result =
        sql_prepare_insert(store->database, "requests", request_fields, "cell", "gaps_us", &insert);

    for (size_t i = 0; !result && (request = feed->next(feed->context, i, &gaps, &gap_count));
         i++) {
        sqlite3_bind_int64(insert, 1, cell);
        sqlite3_bind_blob64(insert, sql_bind_record(insert, request_fields, request), gaps,
                            gap_count * sizeof *gaps, SQLITE_STATIC);
        result = sql_step_insert(insert);
        json_decref(request);
    }
    sqlite3_finalize(insert);
    return result;
}

static int insert_sensors(struct store *store, long long cell, const json_t *sensors)
{
    sqlite3_stmt *insert = NULL;
    int result =
        sql_prepare_insert(store->database, "sensors", sensor_fields, "cell", NULL, &insert);

    for (size_t i = 0; !result && i < json_array_size(sensors); i++) {
        sqlite3_bind_int64(insert, 1, cell);
        sql_bind_record(insert, sensor_fields, json_array_get(sensors, i));
        result = sql_step_insert(insert);
    }
    sqlite3_finalize(insert);
    return result;
}

bool store_save_cell(struct store *store, json_t *cell, const json_t *variant,
                     const struct request_feed *requests, const json_t *sensors,
                     struct error *error)
{
    int result = begin_transaction(store);

    result = result ? result : insert_cell(store, cell);

    long long id = sqlite3_last_insert_rowid(store->database);
    result = result ? result : insert_requests(store, id, requests);
    result = result ? result : insert_sensors(store, id, sensors);
    result = result ? result : save_variant(store, variant);
    return finish_transaction(store, result, error);
}

#define FROM_LATEST(table) " FROM " table " d JOIN cells c ON c.id = d.cell WHERE NOT c.superseded"
#define IN_ORDER " ORDER BY d.rowid"

bool store_each_of(struct store *store, enum store_detail detail, const json_t *cells,
                   void (*each)(json_t *record, void *context), void *context, struct error *error)
{
    bool requests = detail == STORE_REQUESTS;
    struct buffer sql = {0}, key = {0};

    buffer_printf(&sql, "SELECT " OF_CELL ", d.*" FROM_LATEST("%s") "%s",
                  requests ? "requests" : "sensors", cells ? " AND c.key IN (NULL" : "");
    for (size_t i = 0; i < json_array_size(cells); i++) {
        buffer_clear(&key);
        record_add_key(&key, json_array_get(cells, i), true);

        char *quoted = sqlite3_mprintf(",%Q", key.data);
        buffer_add_text(&sql, quoted ? quoted : "");
        sqlite3_free(quoted);
    }
    buffer_add_text(&sql, cells ? ")" IN_ORDER : IN_ORDER);

    int result = sql_each_record(store->database, sql.data,
                                 requests ? request_fields : sensor_fields, each, context);
    buffer_free(&sql);
    buffer_free(&key);
    return check(store, result, error);
}

bool store_each(struct store *store, enum store_detail detail,
                void (*each)(json_t *record, void *context), void *context, struct error *error)
{
    return store_each_of(store, detail, NULL, each, context, error);
}

bool store_each_gaps(struct store *store,
                     void (*each)(size_t index, const uint32_t *gaps_us, size_t count,
                                  void *context),
                     void *context, struct error *error)
{
    sqlite3_stmt *row = NULL;
    ARRAY(uint32_t) gaps = {0}; /* a copy, because a blob may not be aligned */
    int result = sqlite3_prepare_v2(
        store->database, "SELECT d.gaps_us" FROM_LATEST("requests") IN_ORDER, -1, &row, NULL);

    for (size_t index = 0; row && (result = sqlite3_step(row)) == SQLITE_ROW; index++) {
        const void *blob = sqlite3_column_blob(row, 0);

        gaps.count = (size_t)sqlite3_column_bytes(row, 0) / sizeof *gaps.items;
        ARRAY_RESERVE(gaps, gaps.count);
        if (blob)
            memcpy(gaps.items, blob, gaps.count * sizeof *gaps.items);
        each(index, gaps.items, gaps.count, context);
    }
    free(gaps.items);
    sqlite3_finalize(row);
    return check(store, result, error);
}
