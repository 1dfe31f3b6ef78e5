#include "results/record.h"
#include "results/store_inside.h"

static int save_document(struct store *store, const char *sql, const json_t *document,
                         const char *name)
{
    struct buffer text = {0};

    json_write(&text, document, 0);

    int result = store_query(store, sql, text.data, name, NULL);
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
    return store_check(store, save_document(store, "UPDATE run SET hypotheses = ?", list, NULL),
                       error);
}

bool store_save_setup(struct store *store, const json_t *study, const json_t *variant, bool afresh,
                      struct error *error)
{
    int result = store_begin_transaction(store);

    store->revision += afresh;
    result = result ? result : save_document(store, "UPDATE run SET record = ?", study, NULL);
    result = result ? result : save_variant(store, variant);
    if (!result && afresh)
        result = store_query(store, "UPDATE cells SET superseded = 1 WHERE variant = ?",
                             json_get_text(variant, "name"), NULL, NULL);
    return store_finish_transaction(store, result, error);
}

static int insert_cell(struct store *store, json_t *cell)
{
    struct buffer key = {0};
    sqlite3_stmt *insert = NULL;
    long long attempts = 0;

    record_add_key(&key, cell, true);

    /* A cell that was skipped is no attempt. */
    int result = store_query(store, "DELETE FROM cells WHERE key = ? AND status = 'skipped'",
                             key.data, NULL, NULL);
    result = result ? result
                    : store_query(store, "SELECT count(*) FROM cells WHERE key = ?", key.data, NULL,
                                  &attempts);
    json_put_integer(cell, "attempt", attempts + 1);
    result = result ? result
                    : store_query(store, "UPDATE cells SET superseded = 1 WHERE key = ?", key.data,
                                  NULL, NULL);
    result = result
                 ? result
                 : sql_prepare_insert(store->database, "cells", cell_fields, "key", NULL, &insert);
    result = result ? result : sql_bind_text(insert, 1, key.data);
    result = result ? result : sql_insert_record(insert, cell_fields, cell);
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
        result = sqlite3_bind_blob64(insert, sqlite3_bind_parameter_count(insert), gaps,
                                     gap_count * sizeof *gaps, SQLITE_STATIC);
        result = result ? result : sql_insert_record(insert, request_fields, request);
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
        result = sql_insert_record(insert, sensor_fields, json_array_get(sensors, i));
    }
    sqlite3_finalize(insert);
    return result;
}

bool store_save_cell(struct store *store, json_t *cell, const json_t *variant,
                     const struct request_feed *requests, const json_t *sensors,
                     struct error *error)
{
    int result = store_begin_transaction(store);

    store->revision++;
    result = result ? result : insert_cell(store, cell);

    long long id = sqlite3_last_insert_rowid(store->database);
    result = result ? result : insert_requests(store, id, requests);
    result = result ? result : insert_sensors(store, id, sensors);
    result = result ? result : save_variant(store, variant);
    return store_finish_transaction(store, result, error);
}

long long store_revision(const struct store *store)
{
    return 1 + store->revision;
}
