#include "run/run.h"

#include "base/interrupt.h"
#include "results/record.h"
#include "run/check_study.h"
#include "run/conditions.h"
#include "run/outlook.h"
#include "run/shard_record.h"
#include "run/startup.h"
#include "run/sweep.h"
#include "run/unserved.h"
#include "run/variant.h"

#include <math.h>
#include <stdlib.h>

static void campaign_free(struct campaign *campaign)
{
    for (size_t i = 0; i < study_count_variants(campaign->study); i++) {
        struct entry *entry = &campaign->entries[i];

        json_decref(entry->conditions);
        json_decref(entry->record);
        ledger_free(&entry->ledger);
        run_result_free(&entry->tally);
    }
    free(campaign->entries);
    json_decref(campaign->shared_keys);
    json_decref(campaign->shard);
    json_decref(campaign->prepared);
    json_decref(campaign->hypotheses);
    folder_close(&campaign->folder);
    inputs_free(&campaign->inputs);
}

bool run_check(const struct study *study, const json_t *redo, const struct notices *notices,
               struct error *error)
{
    struct campaign campaign = {.study = study, .redo = redo};
    struct findings findings = {.is_dry = true};
    bool good = check_study(&campaign, &findings, notices, error);

    if (good && findings.missing_engine.code)
        notify(notices, "a real run would be refused here: %s", findings.missing_engine.text);

    campaign_free(&campaign);
    return good;
}

bool run_plan(const struct study *variant, plan *cells, struct error *error)
{
    return campaign_plan(variant, NULL, cells, error);
}

long long run_slots(const struct study *variant)
{
    return campaign_slots(variant, NULL);
}

/* Its stored cells are superseded later. */
static void forget(struct entry *entry)
{
    ledger_free(&entry->ledger);
    json_decref(entry->record);
    entry->record = NULL;
    entry->is_outdated = true;
}

/* A server that has been seen to run is never refused, and a refusal stays only as long as its
 * cause does. */
static void weigh_refusal(const struct campaign *campaign, struct entry *entry,
                          const struct study *variant)
{
    char why[PREDICTOR_TEXT];

    if (variant_has_started(entry->record) || ledger_has_valid(&entry->ledger))
        return;
    entry->is_refused = foresight_refuses(campaign->predictor, variant, why);
    if (!entry->is_refused && !strcmp(json_get_text_or(entry->record, "status", ""), "refused"))
        forget(entry);
}

/* Counts in the cells that have never run. */
static void look_ahead(struct campaign *campaign, const struct entry *entry,
                       const struct study *variant, plan *cells)
{
    const json_t *served = json_get_text(entry->record, "hardware") ? entry->record : NULL;
    size_t missing = 0;

    if (entry->is_refused || study_count_variants(variant) == 1)
        return;
    for (size_t i = 0; i < cells->count; i++)
        if (!ledger_find(&entry->ledger, &cells->items[i]))
            cells->items[missing++] = cells->items[i];
    cells->count = missing;

    struct foresight foresight =
        foresight_of(campaign->predictor, variant, served,
                     campaign_slots(variant, json_object_get(served, "server")));
    outlook_make(&foresight, cells, &(struct outlook){0}, &campaign->outlook);
}

/* What was stored under other keys, and is not valid, is forgotten. */
static bool recall_variant(struct campaign *campaign, size_t index, const json_t *records,
                           const json_t *cells, struct error *error)
{
    struct entry *entry = &campaign->entries[index];
    struct study variant;
    plan planned = {0};
    bool good = study_open_variant(campaign->study, index, (struct fitting){0}, &variant, error);
    const json_t *own_cells = good ? json_object_get(cells, variant.variant) : NULL;

    entry->record =
        good ? json_incref(json_array_get(json_object_get(records, variant.variant), 0)) : NULL;
    for (size_t i = 0; i < json_array_size(own_cells); i++)
        ledger_recall(&entry->ledger, json_array_get(own_cells, i));
    if (good &&
        !conditions_check_resume(entry->conditions, entry->record, campaign->folder.path, error)) {
        good = variant.is_canary || !ledger_has_valid(&entry->ledger);
        forget(entry);
    }
    if (good)
        weigh_refusal(campaign, entry, &variant);
    entry->has_cuts = json_array_size(json_object_get(entry->record, "cuts")) > 0;
    good = good && campaign_plan(&variant, entry, &planned, error);
    campaign_count(entry, &planned);
    if (good)
        look_ahead(campaign, entry, &variant, &planned);
    free(planned.items);
    study_free(&variant);
    return good;
}

static bool read_folder(struct campaign *campaign, struct error *error)
{
    struct folder *folder = &campaign->folder;
    bool is_new = !folder_has_store(folder);
    json_t *cells =
        !is_new && folder_open_store(folder, error) ? store_cells(folder->store, error) : NULL;
    json_t *records = cells ? store_variants(folder->store, error) : NULL;
    json_t *cells_by_variant = records_by(cells, "variant"),
           *records_by_name = records_by(records, "name");
    bool read = is_new ||
                (records && shard_record_check_resume(campaign, records, cells_by_variant, error));

    for (size_t i = 0; read && i < study_count_variants(campaign->study); i++)
        read = recall_variant(campaign, i, records_by_name, cells_by_variant, error);
    json_decref(cells_by_variant);
    json_decref(records_by_name);
    json_decref(cells);
    json_decref(records);
    return read;
}

static void check_redo_matches(const struct campaign *campaign)
{
    for (size_t i = 0; i < study_count_variants(campaign->study); i++)
        if (ledger_has_match(&campaign->entries[i].ledger, campaign->redo))
            return;
    if (json_array_size(campaign->redo))
        notify(&campaign->observer->notices, "--redo matches no stored cell of this study");
}

/* The variants alternate, so that drift between starts cannot line up with one. */
static bool visit_all(struct campaign *campaign, struct error *error)
{
    for (long long launch = 0; launch < campaign->study->is.launches; launch++)
        for (size_t i = 0; i < study_count_variants(campaign->study) && campaign->room; i++)
            if (!campaign->entries[i].is_given_up && !campaign_visit(campaign, i, launch, error))
                return false;
    return true;
}

static void announce_total(const struct campaign *campaign)
{
    struct buffer total = {0};

    outlook_add_total(&total, &campaign->outlook);
    if (total.length)
        notify(&campaign->observer->notices, "predicted for %s", total.data);
    buffer_free(&total);
}

static bool measure(struct campaign *campaign, nanos began, struct error *error)
{
    double budget_s = campaign->study->is.budget_s;
    char reason[96];

    check_redo_matches(campaign);
    if (!unserved_refuse_all(campaign, error))
        return false;
    announce_total(campaign);
    interrupt_set_deadline(isnan(budget_s) ? 0 : began + from_seconds(budget_s));

    bool done =
        startup_await_leftovers(campaign->folder.path, &campaign->observer->notices, error) &&
        visit_all(campaign, error);
    interrupt_set_deadline(0);
    if (done || error->code != EXIT_INTERRUPTED || interrupt_signalled())
        return done;
    snprintf(reason, sizeof reason, "the time budget of %g s " BUDGET_SPENT, budget_s);
    notify(&campaign->observer->notices, "%s; the same command goes on from here", reason);
    return unserved_skip_all(campaign, reason, error);
}

static void add_tally(struct run_result *result, const struct run_result *tally)
{
    const char *status = NULL;
    json_t *count = NULL;

    result->valid += tally->valid;
    result->invalid += tally->invalid;
    result->missing += tally->missing;
    json_object_foreach(tally->findings, status, count)
    {
        json_put_integer(result->findings, status,
                         json_get_integer(result->findings, status) + json_integer_value(count));
    }
}

/* Runs after a failure too: whatever was finished gets its exports. */
static bool wrap_up(struct campaign *campaign, struct run_result *result, struct error *error)
{
    bool exported = shard_record_save(campaign, error);

    exported = folder_export(&campaign->folder, error) && exported;

    result->summary = store_summary(campaign->folder.store, error);
    result->findings = json_object();
    for (size_t i = 0; i < study_count_variants(campaign->study); i++) {
        add_tally(result, &campaign->entries[i].tally);
        result->has_postponed |= campaign->entries[i].has_postponed;
    }
    return exported && result->summary;
}

bool run_study(const struct study *study, const json_t *redo, const struct run_observer *observer,
               const struct predictor *predictor, struct run_result *result, struct error *error)
{
    struct campaign campaign = {study, observer, redo, predictor,
                                .room =
                                    study->is.max_cells ? (size_t)study->is.max_cells : SIZE_MAX};
    struct error second_error;
    nanos began = clock_now();
    struct findings findings = {0};

    *result = (struct run_result){0};

    /* The lock comes before the probe, so that a second run cannot disturb the first's server. */
    bool done = check_study(&campaign, &findings, &observer->notices, error) &&
                folder_lock(&campaign.folder, study->is.out, error) &&
                read_folder(&campaign, error) &&
                (!campaign.folder.store || campaign_open_store(&campaign, error)) &&
                shard_record_save(&campaign, error) && measure(&campaign, began, error);

    if (campaign.has_begun || (done && campaign.folder.store))
        done = wrap_up(&campaign, result, done ? error : &second_error) && done;
    campaign_free(&campaign);
    return done;
}

void run_result_free(struct run_result *result)
{
    json_decref(result->summary);
    json_decref(result->findings);
}
