#include "run/campaign/server_session.h"

#include "base/text/text.h"
#include "run/campaign/stored_run.h"
#include "run/provenance/conditions.h"
#include "run/provenance/corrections.h"
#include "run/provenance/cuts.h"
#include "study/shard.h"
#include "study/variant.h"

#include <stdlib.h>

/* Its own, once they have worked; or else those of the last variant like it. */
static json_t *first_cuts(const struct campaign *campaign, size_t index, const struct study *study)
{
    json_t *group = study_fit_group(study), *cuts = NULL;

    if (variant_has_started(&campaign->variants[index]))
        cuts = json_deep_copy(record_json(campaign->variants[index].record, FIELD_CUTS));
    while (!cuts && study->server.command && index--) {
        const struct variant_state *earlier = &campaign->variants[index];

        if (earlier->has_cuts && variant_has_started(earlier) &&
            json_equal(group, record_json(earlier->record, FIELD_FIT_GROUP)))
            cuts = cuts_inherit(earlier->record, study);
    }
    json_decref(group);
    return cuts ? cuts : json_array();
}

bool session_choose_variant(struct server_session *session, struct campaign *campaign, size_t index,
                            struct error *error)
{
    struct study study;
    bool opened = study_open_variant(campaign->study, index, (struct fitting){0}, &study, error);

    *session = (struct server_session){campaign, index, &campaign->variants[index],
                                       opened ? first_cuts(campaign, index, &study) : NULL};
    study_free(&study);
    return opened;
}

bool session_open(struct server_session *session, long long launch, struct error *error)
{
    struct campaign *campaign = session->campaign;
    struct variant_state *state = session->state;
    struct study *study = &session->study;
    struct deployment *deployment = &session->deployment;
    struct server_limits cut = limits_cut(session->cuts);
    struct fitting fitting = {study_is_campaign(campaign->study) ? launch_free_port() : 0,
                              cut.max_model_len, cut.max_num_seqs};

    *deployment = (struct deployment){study, &campaign->inputs, &campaign->cap.budget};
    session->instruments = (struct instruments){deployment, campaign->hooks};
    session->recorder = (struct recorder){deployment, &session->instruments, &campaign->folder};
    session->queue = (struct cell_queue){study,           &state->attempts,  &deployment->lengths,
                                         campaign->redo,  session->cuts,     launch,
                                         &campaign->room, &state->fatal_load};
    session->start = (struct server_start){
        deployment, &session->instruments.meter, campaign->hooks, campaign->folder.path,
        .result = {record_integer(state->record, FIELD_N_LAUNCHES) + 1, .load_time_s = NAN}};
    session->must_reopen = false;
    if (!study_open_variant(campaign->study, session->index, fitting, study, error))
        return false;
    if (state->corrections) { /* after its commands are made, which they must not change */
        corrections_apply_to_keys(state->corrections, study->values);
        options_bind(study_keys, study->values, &study->is);
    }
    if (!variant_plan(study, state->record, &session->queue.planned, error))
        return false;
    round_apply(campaign->round, &session->queue.planned);
    return true;
}

static void disconnect(struct server_session *session)
{
    recorder_clear(&session->recorder);
    instruments_close(&session->instruments);
    deployment_disconnect(&session->deployment);
}

void session_close(struct server_session *session)
{
    server_stop(&session->start);
    session->state->tally = attempts_tally(&session->state->attempts, &session->queue.planned);
    disconnect(session);
    cell_queue_free(&session->queue);
    study_free(&session->study);
    free(session->start.result.log);
}

static void note_restart(struct variant_state *state, const struct notices *notices)
{
    long long cells = json_get_integer(state->restart, "n_cells");

    notify(
        notices,
        "%s; it had no valid cell, so it starts afresh, and `restarts` in summary.json keeps its "
        "earlier study and what became of its %lld cell%s",
        json_get_text(state->restart, "change"), cells, plural(cells));
    state->restarts = json_is_array(state->restarts) ? state->restarts : json_array();
    json_array_append_new(state->restarts, state->restart);
    state->restart = NULL;
}

bool session_save(struct server_session *session, struct error *error)
{
    struct campaign *campaign = session->campaign;
    struct variant_state *state = session->state;

    if (state->restart)
        note_restart(state, &campaign->hooks->notices);
    record_unref(state->record);
    state->record = recorder_finish(&session->recorder,
                                    &(struct variant_history){campaign->study, state->restarts,
                                                              state->corrections, campaign->shard});
    state->has_cuts = json_array_size(session->cuts) > 0;
    if (!campaign_open_store(campaign, error))
        return false;
    campaign->has_begun = true;
    if (!store_save_setup(campaign->folder.store, campaign->shared_keys, state->record,
                          state->is_outdated, error))
        return false;
    state->is_outdated = false;
    return true;
}

/* Whether a changed server makes this a new run, rather than an error or a restart. */
static bool change_begins_new_run(const struct campaign *campaign, bool has_valid_cells)
{
    return !campaign->has_begun && !study_is_campaign(campaign->study) &&
           (stored_run_is_replaceable(campaign) ||
            (campaign->n_stored_variants == 1 && !has_valid_cells));
}

static bool meet_change(struct server_session *session, const char *change, struct error *error)
{
    struct campaign *campaign = session->campaign;
    bool has_valid_cells = attempts_any_valid(&session->state->attempts);

    if (change_begins_new_run(campaign, has_valid_cells)) {
        session->must_reopen = stored_run_forget(campaign, change, error);
        return false;
    }
    if (has_valid_cells && !session->study.is_canary)
        return conditions_refuse(campaign->folder.path, change, error);
    stored_run_forget_variant(campaign, session->state, change);
    campaign->is_finished = false;
    return true;
}

bool session_describe(struct server_session *session, bool *has_changed, struct error *error)
{
    struct recorder *recorder = &session->recorder;
    struct buffer change = {0};

    recorder_describe(recorder, session->state->conditions, &session->campaign->hooks->notices);
    *has_changed = conditions_add_change(&change, record_json(recorder->variant, FIELD_CONDITIONS),
                                         session->state->record);

    bool goes_on = !*has_changed || meet_change(session, change.data, error);
    if (!goes_on)
        recorder_clear(recorder);
    buffer_free(&change);
    return goes_on;
}

bool session_begin(struct server_session *session, struct error *error)
{
    struct variant_state *state = session->state;
    const struct start_result *result = &session->start.result;

    if (!session_describe(session, &(bool){false}, error))
        return false;
    session->instruments.idle_watts = record_number(state->record, FIELD_IDLE_POWER_W);
    session->instruments.idle_error_watts = record_number(state->record, FIELD_IDLE_POWER_ERROR_W);
    session->recorder.launch_number = result->log ? result->number : 0;
    recorder_begin_measuring(&session->recorder, state->record,
                             attempts_any_valid(&state->attempts), state->corrections);
    recorder_note_start(&session->recorder, result, session->cuts);
    return session_save(session, error);
}

bool session_begin_without_server(struct server_session *session, struct error *error)
{
    struct variant_state *state = session->state;

    disconnect(session);
    if (state->record)
        recorder_recall(&session->recorder, state->record);
    else
        recorder_describe(&session->recorder, state->conditions,
                          &session->campaign->hooks->notices);
    recorder_note_start(&session->recorder, &session->start.result, session->cuts);
    return session_save(session, error);
}

/* What has just run keeps its result. So does a valid cell, whose redo has then failed. */
bool session_save_rest(struct server_session *session, bool only_missing, struct error *error)
{
    const struct start_result *result = &session->start.result;
    const struct cell_queue *queue = &session->queue;
    bool saved = true;

    for (size_t i = 0; saved && i < queue->planned.count; i++) {
        const struct planned_cell *planned = &queue->planned.items[i];

        if (attempts_find(queue->attempts, planned) &&
            (only_missing || !cell_queue_owes_cell(queue, planned)))
            continue;

        struct record *cell = plan_cell_record(planned);
        record_set_cause(cell, result->cause);
        saved = recorder_save_unmeasured(&session->recorder, cell, result->status, result->reason,
                                         error);
        attempts_add(queue->attempts, cell, true);
        record_unref(cell);
    }
    return saved;
}
