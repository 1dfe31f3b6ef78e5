#include "run/run.h"

#include "results/record.h"
#include "results/verdict.h"
#include "run/metering.h"
#include "run/sweep.h"
#include "run/variant.h"

#include <math.h>

struct run {
    struct bench bench;
    struct sweep sweep;
    json_t *stored_variant; /* or NULL */
    bool has_valid_cells, has_begun;
};

static bool seeks_least_energy(const struct study *study)
{
    return study->is.search && !strcmp(study->is.search, "min-energy");
}

static bool check_limits(const struct study *study, struct error *error)
{
    struct slo ignored;

    if (seeks_least_energy(study) && json_list_has(study->is.power, "none")) {
        error_set(error, EXIT_USAGE, "it needs a meter, but power is none");
        return study_blame(study, "search", error);
    }

    for (size_t i = 0; i < study->phases.count; i++)
        if (!slo_parse(study->phases.items[i].is.slo, &ignored, error))
            return layer_blame(study->phases.items[i].chosen, "slo", error);
    return true;
}

static bool check_without_inputs(const struct study *study, const json_t *redo, plan *cells,
                                 struct error *error)
{
    for (size_t i = 0; i < json_array_size(redo); i++) {
        if (!record_check_filter(json_string_value(json_array_get(redo, i)), error)) {
            error_prefix(error, "--redo");
            return false;
        }
    }
    return (meter_check(study->is.power, error) || study_blame(study, "power", error)) &&
           check_limits(study, error) && plan_make(study, 0, cells, error);
}

bool run_check(const struct study *study, const json_t *redo, plan *cells, struct error *error)
{
    struct inputs inputs = {0};
    bool good = check_without_inputs(study, redo, cells, error) &&
                inputs_load(&inputs, study, cells, error);

    inputs_free(&inputs);
    return good;
}

static bool check_connections(const plan *cells, struct error *error)
{
    long long highest = 0;

    for (size_t i = 0; i < cells->count; i++)
        highest = later(highest, cells->items[i].concurrency);
    return sweep_check_connections(highest, error);
}

static bool read_folder(struct run *run, struct error *error)
{
    struct folder *folder = &run->bench.folder;

    if (!folder_has_store(folder))
        return true;

    json_t *cells = folder_open_store(folder, error) ? store_cells(folder->store, error) : NULL;
    json_t *variants = cells ? store_variants(folder->store, error) : NULL;
    bool read = variants != NULL;

    run->stored_variant = json_incref(json_array_get(variants, 0));
    for (size_t i = 0; i < json_array_size(cells); i++) {
        run->has_valid_cells |= json_get_bool(json_array_get(cells, i), "valid");
        ledger_note(&run->sweep.ledger, json_array_get(cells, i));
        forecast_learn(&run->sweep.forecast, json_array_get(cells, i), NAN);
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

    inputs_tell(&bench->inputs, bench->study, &bench->observer->notices);
    variant_describe(bench);

    bool same = variant_check_resume(bench, run->stored_variant, false, error);
    if (!same && run->has_valid_cells)
        return false;
    if (same)
        variant_inherit(bench, run->stored_variant);
    else
        ledger_free(&run->sweep.ledger);
    variant_count_unmeasured(bench);

    json_t *study = variant_public_study(bench->study);
    run->has_begun = folder_open_store(&bench->folder, error) &&
                     store_save_setup(bench->folder.store, study, bench->variant, !same, error);
    json_decref(study);
    return run->has_begun;
}

static void count_cells(const struct sweep *sweep, struct run_result *result)
{
    result->findings = json_object();
    for (size_t i = 0; i < sweep->planned.count; i++) {
        const json_t *cell = ledger_find(&sweep->ledger, &sweep->planned.items[i]);
        const char *status = json_get_text(cell, "status");

        if (verdict_is_finding(cell))
            json_put_integer(result->findings, status,
                             json_get_integer(result->findings, status) + 1);
        else
            ++*(!cell                          ? &result->missing
                : json_get_bool(cell, "valid") ? &result->valid
                                               : &result->invalid);
    }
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
    count_cells(&run->sweep, result);
    return saved && exported && result->summary;
}

static bool open_meter(struct bench *bench, struct error *error)
{
    return metering_open(bench, error) &&
           (meter_is_on(&bench->meter) || !seeks_least_energy(bench->study) ||
            fail(error, EXIT_ENVIRONMENT,
                 "a search for the least energy needs a meter; name one with --power"));
}

static bool plan_for_server(struct run *run, struct error *error)
{
    return plan_make(run->bench.study, json_get_integer(run->bench.probe.identity.facts, "slots"),
                     &run->sweep.planned, error);
}

bool run_study(const struct study *study, const json_t *redo, const struct run_observer *observer,
               struct run_result *result, struct error *error)
{
    struct run run = {.bench = {.study = study, .observer = observer}, .sweep = {&run.bench, redo}};
    struct bench *bench = &run.bench;
    struct error second_error;

    *result = (struct run_result){0};
    json_decref(variant_public_study(study)); /* registers its secrets before anything is sent */

    /* The lock comes before the probe, so that a second run cannot disturb the first's server. */
    bool done = check_without_inputs(study, redo, &run.sweep.planned, error) &&
                inputs_load(&bench->inputs, study, &run.sweep.planned, error) &&
                check_connections(&run.sweep.planned, error) &&
                folder_lock(&bench->folder, study->is.out, error) && read_folder(&run, error) &&
                bench_connect(bench, error) && plan_for_server(&run, error) &&
                open_meter(bench, error) && begin_in_folder(&run, error) &&
                sweep_run(&run.sweep, error);

    if (run.has_begun)
        done = wrap_up(&run, result, done ? error : &second_error) && done;
    bench_free(bench);
    sweep_free(&run.sweep);
    json_decref(run.stored_variant);
    return done;
}

void run_result_free(struct run_result *result)
{
    json_decref(result->summary);
    json_decref(result->findings);
}
