#include "run/run.h"

#include "base/host.h"
#include "results/record.h"
#include "results/verdict.h"
#include "run/cell.h"
#include "run/forecast.h"
#include "run/metering.h"
#include "run/variant.h"

#include <math.h>
#include <stdlib.h>

enum { FILES_BESIDE_CONNECTIONS = 32 };

struct run {
    struct bench bench;
    const json_t *redo;
    plan planned, pending;
    size_t kept;
    json_t *stored_cells;   /* the latest attempts, by key */
    json_t *stored_variant; /* or NULL */
    bool has_valid_cells, has_begun;
    struct forecast forecast;
};

static bool check_without_prompts(const struct study *study, const json_t *redo, plan *cells,
                                  struct error *error)
{
    for (size_t i = 0; i < json_array_size(redo); i++) {
        if (!record_check_filter(json_string_value(json_array_get(redo, i)), error)) {
            error_prefix(error, "--redo");
            return false;
        }
    }
    return (meter_check(study->is.power, error) || study_blame(study, "power", error)) &&
           plan_make(study, cells, error);
}

bool run_check(const struct study *study, const json_t *redo, plan *cells, struct error *error)
{
    struct prompts prompts;
    bool good = prompts_load(&prompts, study->is.prompts, (struct prompt_needs){0}, error) &&
                check_without_prompts(study, redo, cells, error);

    prompts_free(&prompts);
    return good;
}

static long long highest_concurrency(const plan *cells)
{
    long long highest = 0;

    for (size_t i = 0; i < cells->count; i++)
        highest = cells->items[i].concurrency > highest ? cells->items[i].concurrency : highest;
    return highest;
}

static bool check_file_limit(const plan *cells, struct error *error)
{
    long long limit = host_raise_file_limit(), needed = highest_concurrency(cells);

    return needed + FILES_BESIDE_CONNECTIONS <= limit ||
           fail(
               error, EXIT_ENVIRONMENT,
               "concurrency %lld needs more open files than this process's limit of %lld; raise it "
               "(ulimit -Hn), or lower concurrency",
               needed, limit);
}

static json_t *index_cells(const json_t *cells)
{
    json_t *by_key = json_object();
    struct buffer key = {0};

    for (size_t i = 0; i < json_array_size(cells); i++) {
        buffer_clear(&key);
        record_add_key(&key, json_array_get(cells, i), true);
        json_object_set(by_key, key.data, json_array_get(cells, i));
    }
    buffer_free(&key);
    return by_key;
}

static const json_t *find_cell(const json_t *by_key, const struct study *study,
                               const struct planned_cell *planned)
{
    json_t *record = plan_cell_record(study, planned);
    struct buffer key = {0};

    record_add_key(&key, record, true);

    const json_t *cell = json_object_get(by_key, key.data);
    buffer_free(&key);
    json_decref(record);
    return cell;
}

static bool read_folder(struct run *run, struct error *error)
{
    struct folder *folder = &run->bench.folder;

    if (!folder_has_store(folder))
        return true;

    json_t *cells = folder_open_store(folder, error) ? store_cells(folder->store, error) : NULL;
    json_t *variants = cells ? store_variants(folder->store, error) : NULL;
    bool read = variants != NULL;

    run->stored_cells = index_cells(cells);
    run->stored_variant = json_incref(json_array_get(variants, 0));
    for (size_t i = 0; i < json_array_size(cells); i++) {
        run->has_valid_cells |= json_get_bool(json_array_get(cells, i), "valid");
        forecast_learn(&run->forecast, json_array_get(cells, i), NAN);
    }
    json_decref(cells);
    json_decref(variants);
    return read && (!run->has_valid_cells ||
                    variant_check_resume(&run->bench, run->stored_variant, true, error));
}

/* A folder with no valid cell has nothing to protect, so it may start afresh under new conditions.
 */
static bool begin_in_folder(struct run *run, struct error *error)
{
    struct bench *bench = &run->bench;

    variant_describe(bench);

    bool same = variant_check_resume(bench, run->stored_variant, false, error);
    if (!same && run->has_valid_cells)
        return false;
    if (same)
        variant_inherit(bench, run->stored_variant);
    else
        json_object_clear(run->stored_cells);
    variant_count_unmeasured(bench);

    json_t *study = variant_public_study(bench->study);
    run->has_begun = folder_open_store(&bench->folder, error) &&
                     store_save_setup(bench->folder.store, study, bench->variant, !same, error);
    json_decref(study);
    return run->has_begun;
}

static bool is_to_redo(const json_t *cell, const json_t *filters)
{
    for (size_t i = 0; i < json_array_size(filters); i++)
        if (!record_matches(cell, json_string_value(json_array_get(filters, i))))
            return false;
    return json_array_size(filters) > 0;
}

/* Cells that have never run come before retries, so that --max-cells always gets further. */
static void choose_pending(struct run *run)
{
    const struct study *study = run->bench.study;
    size_t redone = 0;

    for (int retries = 0; retries <= 1; retries++) {
        for (size_t i = 0; i < run->planned.count; i++) {
            const json_t *cell = find_cell(run->stored_cells, study, &run->planned.items[i]);

            if ((cell != NULL) != retries)
                continue;

            bool redo = cell && is_to_redo(cell, run->redo);
            redone += redo;
            if (!redo && (json_get_bool(cell, "valid") || verdict_is_finding(cell)))
                run->kept++;
            else if (!study->is.max_cells || run->pending.count < (size_t)study->is.max_cells)
                ARRAY_PUSH(run->pending, run->planned.items[i]);
        }
    }
    if (json_array_size(run->redo) && !redone)
        notify(&run->bench.observer->notices, "--redo matches no stored cell of this study");
}

/* Engines compile or capture something the first time that they see a batch of a new size. */
static bool warm_up(struct run *run, struct error *error)
{
    struct bench *bench = &run->bench;
    const json_t *levels = bench->study->is.concurrency;

    if (!bench->study->is.warmup)
        return true;
    bench_announce(bench, "warming up");
    for (size_t i = 0; i < json_array_size(levels); i++) {
        if (!bench_exercise(bench, json_integer_value(json_array_get(levels, i)), UNMEASURED_TOKENS,
                            0, error))
            return false;
        client_close_lanes(bench->target.client);
    }
    return true;
}

static bool run_pending_cell(struct run *run, size_t index, struct error *error)
{
    struct bench *bench = &run->bench;
    const struct run_observer *observer = bench->observer;
    const struct planned_cell *planned = &run->pending.items[index];
    json_t *cell = plan_cell_record(bench->study, planned);
    nanos began = clock_now();

    if (observer->cell_began)
        observer->cell_began(
            observer->notices.context, cell, forecast_cells(&run->forecast, bench, planned, 1),
            forecast_cells(&run->forecast, bench, planned, run->pending.count - index));

    bool ran = cell_run(bench, planned, cell, error);
    bool failed = json_get_integer(cell, "n_errors") && !verdict_is_finding(cell);
    if (ran && observer->cell_ended)
        observer->cell_ended(observer->notices.context, cell);
    if (ran)
        forecast_learn(&run->forecast, cell, to_seconds(clock_now() - began));
    json_decref(cell);
    return ran && folder_refresh(&bench->folder, error) &&
           (!failed || probe_recovery(&bench->target, &bench->probe, &observer->notices, error));
}

static bool measure(struct run *run, struct error *error)
{
    struct bench *bench = &run->bench;
    const struct run_observer *observer = bench->observer;

    choose_pending(run);
    if (observer->began)
        observer->began(observer->notices.context, bench->variant, run->pending.count, run->kept);
    if (run->pending.count && (!warm_up(run, error) || !metering_measure_idle(bench, error)))
        return false;
    for (size_t i = 0; i < run->pending.count; i++)
        if (!run_pending_cell(run, i, error))
            return false;
    return true;
}

/* Runs after a failure too: whatever was finished gets its exports. */
static bool wrap_up(struct run *run, struct run_result *result, struct error *error)
{
    struct bench *bench = &run->bench;
    json_t *study = variant_public_study(bench->study);

    variant_count_unmeasured(bench);

    bool saved = store_save_setup(bench->folder.store, study, bench->variant, false, error);
    bool exported = folder_export(&bench->folder, error);
    json_decref(study);
    result->summary = store_summary(bench->folder.store, error);

    json_t *by_key = index_cells(json_object_get(result->summary, "cells"));
    for (size_t i = 0; i < run->planned.count; i++) {
        const json_t *cell = find_cell(by_key, bench->study, &run->planned.items[i]);

        ++*(!cell                          ? &result->missing
            : json_get_bool(cell, "valid") ? &result->valid
            : verdict_is_finding(cell)     ? &result->findings
                                           : &result->invalid);
    }
    json_decref(by_key);
    return saved && exported && result->summary;
}

bool run_study(const struct study *study, const json_t *redo, const struct run_observer *observer,
               struct run_result *result, struct error *error)
{
    struct run run = {.bench = {.study = study, .observer = observer}, .redo = redo};
    struct bench *bench = &run.bench;
    struct error second_error;

    *result = (struct run_result){0};
    json_decref(variant_public_study(study)); /* registers its secrets before anything is sent */

    /* The lock comes before the probe, so that a second run cannot disturb the first's server. */
    bool done = prompts_load(&bench->prompts, study->is.prompts, (struct prompt_needs){0}, error) &&
                check_without_prompts(study, redo, &run.planned, error) &&
                check_file_limit(&run.planned, error) &&
                folder_lock(&bench->folder, study->is.out, error) && read_folder(&run, error) &&
                bench_connect(bench, error) && metering_open(bench, error) &&
                begin_in_folder(&run, error) && measure(&run, error);

    if (run.has_begun)
        done = wrap_up(&run, result, done ? error : &second_error) && done;
    bench_free(bench);
    json_decref(run.stored_cells);
    json_decref(run.stored_variant);
    free(run.planned.items);
    free(run.pending.items);
    free(run.forecast.settings.items);
    return done;
}
