#include "run/campaign.h"

#include "base/interrupt.h"
#include "results/verdict.h"
#include "run/cell.h"
#include "run/cuts.h"
#include "run/metering.h"
#include "run/quality.h"
#include "run/server_record.h"
#include "run/startup.h"
#include "run/sweep.h"
#include "run/variant.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CUTS = 8 };
enum turn { TURN_FATAL, TURN_OVER, TURN_AGAIN };

/* One variant, under one start of its server. */
struct stint {
    struct campaign *campaign;
    struct entry *entry;
    json_t *cuts;
    struct study study;
    struct bench bench;
    struct sweep sweep;
    struct startup startup;
};

static long long slots_for_plan(const struct study *study, const json_t *facts)
{
    return fit_asked(study).max_num_seqs ? fit_asked(study).max_num_seqs
                                         : json_get_integer(facts, "slots");
}

bool campaign_plan(const struct study *variant, const struct entry *entry, plan *cells,
                   struct error *error)
{
    return plan_make(
        variant, slots_for_plan(variant, entry ? json_object_get(entry->record, "server") : NULL),
        cells, error);
}

void campaign_count(struct entry *entry, const plan *cells)
{
    struct run_result *tally = &entry->tally;

    run_result_free(tally);
    *tally = (struct run_result){.findings = json_object()};
    for (size_t i = 0; i < cells->count; i++) {
        const json_t *cell = ledger_find(&entry->ledger, &cells->items[i]);
        const char *status = json_get_text(cell, "status");

        if (verdict_is_finding(cell))
            json_put_integer(tally->findings, status,
                             json_get_integer(tally->findings, status) + 1);
        else
            ++*(!cell                          ? &tally->missing
                : json_get_bool(cell, "valid") ? &tally->valid
                                               : &tally->invalid);
    }
}

static bool has_started(const json_t *record)
{
    return json_known(json_object_get(record, "load_time_s"));
}

/* Its own, once they have worked; or else those of the last variant like it. */
static json_t *first_cuts(const struct campaign *campaign, size_t index, const struct study *study)
{
    json_t *group = cuts_group(study), *cuts = NULL;

    if (has_started(campaign->entries[index].record))
        cuts = json_deep_copy(json_object_get(campaign->entries[index].record, "cuts"));
    while (!cuts && study->server.command && index--) {
        const json_t *record = campaign->entries[index].record;

        if (has_started(record) && json_array_size(json_object_get(record, "cuts")) &&
            json_equal(group, json_object_get(record, "fit_group")))
            cuts = cuts_inherit(record, study);
    }
    json_decref(group);
    return cuts ? cuts : json_array();
}

static bool open_stint(struct stint *stint, size_t index, long long launch, struct error *error)
{
    struct campaign *campaign = stint->campaign;
    struct fit cut = fit_cut(stint->cuts);
    struct fitting fitting = {study_is_campaign(campaign->study) ? launch_free_port() : 0,
                              cut.max_model_len, cut.max_num_seqs};

    stint->bench = (struct bench){
        .study = &stint->study, .observer = campaign->observer, .folder = &campaign->folder};
    stint->sweep = (struct sweep){&stint->bench, &stint->entry->ledger, campaign->redo, stint->cuts,
                                  launch,        &campaign->room};
    stint->startup = (struct startup){
        .number = json_get_integer(stint->entry->record, "n_launches") + 1, .load_time_s = NAN};
    return study_open_variant(campaign->study, index, fitting, &stint->study, error) &&
           campaign_plan(&stint->study, stint->entry, &stint->sweep.planned, error);
}

static void close_stint(struct stint *stint)
{
    startup_stop(&stint->startup, &stint->bench);
    campaign_count(stint->entry, &stint->sweep.planned);
    if (stint->bench.inputs.prompts.list.count) { /* they were only lent */
        stint->campaign->inputs = stint->bench.inputs;
        stint->bench.inputs = (struct inputs){0};
    }
    bench_free(&stint->bench);
    sweep_free(&stint->sweep);
    study_free(&stint->study);
    free(stint->startup.log);
}

static bool save(struct stint *stint, bool afresh, struct error *error)
{
    struct campaign *campaign = stint->campaign;
    json_t *record = json_incref(stint->bench.variant);

    json_decref(stint->entry->record);
    stint->entry->record = record;
    campaign->has_begun |= folder_open_store(&campaign->folder, error);
    return campaign->folder.store &&
           store_save_setup(campaign->folder.store, campaign->shared_keys, record, afresh, error);
}

static void note_start(struct stint *stint)
{
    const struct study *study = &stint->study;
    const struct startup *startup = &stint->startup;
    json_t *record = stint->bench.variant;

    json_object_set(record, "cuts", stint->cuts);
    if (study_is_campaign(study))
        json_object_set_new(record, "study", variant_public_study(study));
    json_put_text(record, "status", startup->status ? startup->status : "ok");
    json_put_text(record, "reason", startup->status ? startup->reason : NULL);
    if (!study->server.command)
        return;
    json_object_set_new(record, "command", public_command(study->server.command));
    json_object_set_new(record, "env", public_env(study->server.env));
    json_object_set_new(record, "fit_group", cuts_group(study));
    if (startup->log) {
        json_put_integer(record, "n_launches", startup->number);
        json_put_text(record, "log", startup->log);
    }
    if (!isnan(startup->load_time_s))
        json_put_number(record, "load_time_s", startup->load_time_s);
}

/* A variant with no valid cell has nothing to protect, so it may start afresh under new conditions.
 */
static bool begin_in_folder(struct stint *stint, struct error *error)
{
    struct bench *bench = &stint->bench;
    struct entry *entry = stint->entry;

    variant_describe(bench, entry->conditions);

    bool same = variant_check_resume(json_object_get(bench->variant, "conditions"), entry->record,
                                     bench->folder->path, error);
    if (!same && ledger_has_valid(&entry->ledger)) {
        json_decref(bench->variant);
        bench->variant = NULL;
        return false;
    }
    if (same)
        variant_inherit(bench, entry->record);
    else
        ledger_free(&entry->ledger);
    variant_count_unmeasured(bench);
    note_start(stint);
    return save(stint, !same, error);
}

/* The record of a variant whose server has not been seen in this stint. */
static bool begin_without_server(struct stint *stint, struct error *error)
{
    struct bench *bench = &stint->bench;
    const json_t *stored = stint->entry->record;

    bench_disconnect(bench);
    if (stored) {
        variant_recall(bench, stored);
    } else {
        variant_describe(bench, stint->entry->conditions);
        json_object_set(bench->variant, "conditions", stint->entry->conditions);
    }
    note_start(stint);
    return save(stint, !stored, error);
}

/* What has a valid result, or has just run, keeps it. */
static bool pass_over_rest(struct stint *stint, bool only_missing, struct error *error)
{
    const struct startup *startup = &stint->startup;
    struct ledger *ledger = &stint->entry->ledger;
    bool saved = true;

    for (size_t i = 0; saved && i < stint->sweep.planned.count; i++) {
        const struct planned_cell *planned = &stint->sweep.planned.items[i];
        const json_t *before = ledger_find(ledger, planned);

        if (before && (only_missing || !sweep_owes_cell(&stint->sweep, planned) ||
                       json_get_bool(before, "valid")))
            continue;

        json_t *cell = plan_cell_record(planned);
        saved = cell_pass_over(&stint->bench, cell, startup->status, startup->reason, error);
        ledger_note(ledger, cell);
        json_decref(cell);
    }
    return saved && folder_refresh(stint->bench.folder, error);
}

static enum turn give_up(struct stint *stint, struct error *error)
{
    notify(&stint->campaign->observer->notices, "%s is given up (%s): %s", stint->study.variant,
           stint->startup.status, stint->startup.reason);
    stint->entry->is_given_up = true;
    if (stint->bench.variant)
        note_start(stint);
    return (stint->bench.variant ? save(stint, false, error)
                                 : begin_without_server(stint, error)) &&
                   pass_over_rest(stint, false, error)
               ? TURN_OVER
               : TURN_FATAL;
}

/* Cells that were measured under one limit must not be joined by cells under another. */
static enum turn after_failed_start(struct stint *stint, struct error *error)
{
    const struct autopsy *autopsy = &stint->startup.autopsy;
    size_t own_cuts = 0;

    for (size_t i = 0; i < json_array_size(stint->cuts); i++)
        own_cuts += !json_get_text(json_array_get(stint->cuts, i), "inherited_from");
    if (own_cuts >= MOST_CUTS || ledger_has_valid(&stint->entry->ledger) ||
        !cuts_add(stint->cuts, fit_now(&stint->study, stint->cuts), autopsy))
        return give_up(stint, error);

    const json_t *cut = json_array_get(stint->cuts, json_array_size(stint->cuts) - 1);
    notify(&stint->campaign->observer->notices, "%s: %s; trying %s %lld", stint->study.variant,
           autopsy->reason, json_get_text(cut, "setting"), json_get_integer(cut, "to"));
    return begin_without_server(stint, error) ? TURN_AGAIN : TURN_FATAL;
}

/* Among several variants, a server that cannot be reached costs only its own. */
static enum turn after_lost_server(struct stint *stint, struct error *error)
{
    struct startup *startup = &stint->startup;

    if (error->code == EXIT_INTERRUPTED ||
        (!stint->study.server.command && study_count_variants(&stint->study) == 1))
        return TURN_FATAL;
    if (!stint->study.server.command) {
        startup->status = "failed";
        snprintf(startup->reason, sizeof startup->reason, "%s", error->text);
        return give_up(stint, error);
    }
    startup_explain_crash(startup, &stint->bench, error->text);
    json_array_append_new(json_object_get(stint->bench.variant, "crashes"),
                          json_text(slice_of(startup->reason)));
    if (stint->entry->has_crashed)
        return give_up(stint, error);
    notify(&stint->campaign->observer->notices, "%s: %s; starting it once more",
           stint->study.variant, startup->reason);
    stint->entry->has_crashed = true;
    return TURN_AGAIN;
}

static bool start_server(struct stint *stint, struct error *error)
{
    const json_t *prepare = stint->study.server.prepare_command;
    json_t *shown = public_command(prepare);
    bool is_prepared = !prepare || json_equal(shown, stint->entry->prepared);

    json_decref(stint->entry->prepared);
    stint->entry->prepared = shown;
    if (!is_prepared)
        bench_announce(&stint->bench, "running prepare_command");
    return (is_prepared || startup_run(&stint->startup, &stint->bench, "prepare_command", error)) &&
           startup_begin(&stint->startup, &stint->bench, fit_now(&stint->study, stint->cuts),
                         error);
}

/* What the server does not say of its limits, the study may know. */
static bool settle_in(struct stint *stint, struct error *error)
{
    struct bench *bench = &stint->bench;
    json_t *facts = bench->probe.identity.facts;
    long long length = fit_now(&stint->study, stint->cuts).max_model_len;

    if (length && !json_get_integer(facts, "context_tokens"))
        json_put_integer(facts, "context_tokens", length);
    stint->sweep.server = stint->startup.watched;
    bench->launch_number = stint->startup.log ? stint->startup.number : 0;
    inputs_tell(&bench->inputs, &stint->study, &bench->observer->notices);
    return plan_make(&stint->study, slots_for_plan(&stint->study, facts), &stint->sweep.planned,
                     error) &&
           metering_open(bench, error) && begin_in_folder(stint, error);
}

static void note_log(struct stint *stint)
{
    char number[24];

    snprintf(number, sizeof number, "%lld", stint->startup.number);

    char *path = startup_log_path(&stint->bench, number);
    json_object_set_new(stint->bench.variant, "log_lines",
                        log_matching_lines(path, stint->study.server.log_patterns));
    free(path);
}

static enum turn measure(struct stint *stint, struct error *error)
{
    struct bench *bench = &stint->bench;
    struct error second_error;
    enum turn turn = TURN_OVER;

    if (!sweep_run(&stint->sweep, error))
        turn = stint->sweep.lost_server ? after_lost_server(stint, error) : TURN_FATAL;

    bool scores = turn == TURN_OVER && !stint->entry->is_given_up && stint->campaign->room;
    if (scores && !quality_by_server(bench, error))
        turn = TURN_FATAL;
    startup_stop(&stint->startup, bench);
    if (scores && turn == TURN_OVER && !quality_by_tool(bench, error))
        turn = TURN_FATAL;
    if (stint->startup.log)
        note_log(stint);
    variant_count_unmeasured(bench);
    return save(stint, false, turn == TURN_FATAL ? &second_error : error) ? turn : TURN_FATAL;
}

static bool borrow_inputs(struct stint *stint, struct error *error)
{
    struct campaign *campaign = stint->campaign;

    if (!inputs_load(&campaign->inputs, &stint->study, &stint->sweep.planned, error))
        return false;
    stint->bench.inputs = campaign->inputs;
    return true;
}

static enum turn take_turn(struct stint *stint, struct error *error)
{
    const struct study *study = &stint->study;

    if (!borrow_inputs(stint, error))
        return TURN_FATAL;
    /* A lone server of the user's is always asked, so that a change in it is noticed. */
    if (study_is_campaign(study) && !sweep_owes(&stint->sweep) &&
        (stint->sweep.launch || !quality_is_owed(&stint->bench, stint->entry->record)))
        return TURN_OVER;
    if (!interrupt_check(error))
        return TURN_FATAL;
    if (study->server.command && !start_server(stint, error))
        return stint->startup.status ? after_failed_start(stint, error) : TURN_FATAL;
    if (!study->server.command && !bench_connect(&stint->bench, error))
        return after_lost_server(stint, error);
    return settle_in(stint, error) ? measure(stint, error) : TURN_FATAL;
}

static bool begin_visit(struct stint *stint, struct campaign *campaign, size_t index,
                        struct error *error)
{
    struct study study;
    bool opened = study_open_variant(campaign->study, index, (struct fitting){0}, &study, error);

    *stint = (struct stint){campaign, &campaign->entries[index],
                            opened ? first_cuts(campaign, index, &study) : NULL};
    study_free(&study);
    return opened;
}

bool campaign_visit(struct campaign *campaign, size_t index, long long launch, struct error *error)
{
    struct stint stint;
    enum turn turn = begin_visit(&stint, campaign, index, error) ? TURN_AGAIN : TURN_FATAL;

    while (turn == TURN_AGAIN) {
        turn = open_stint(&stint, index, launch, error) ? take_turn(&stint, error) : TURN_FATAL;
        close_stint(&stint);
    }
    json_decref(stint.cuts);
    return turn == TURN_OVER;
}

bool campaign_skip(struct campaign *campaign, size_t index, const char *reason, struct error *error)
{
    struct stint stint;

    if (!campaign->entries[index].tally.missing)
        return true;
    if (!begin_visit(&stint, campaign, index, error))
        return false;

    bool skipped = open_stint(&stint, index, 0, error);
    stint.startup.status = "skipped";
    snprintf(stint.startup.reason, sizeof stint.startup.reason, "%s", reason);
    if (skipped && stint.entry->record)
        variant_recall(&stint.bench, stint.entry->record);
    else if (skipped)
        json_array_clear(stint.cuts);
    skipped = skipped && (stint.entry->record || begin_without_server(&stint, error)) &&
              pass_over_rest(&stint, true, error);
    close_stint(&stint);
    json_decref(stint.cuts);
    return skipped;
}
