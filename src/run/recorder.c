#include "run/recorder.h"

#include "record/verdict.h"
#include "run/provenance/address.h"
#include "run/provenance/corrections.h"
#include "run/provenance/fingerprint.h"
#include "run/provenance/invocation.h"
#include "run/provenance/public_study.h"
#include "run/provenance/server_record.h"
#include "run/provenance/study_text.h"
#include "run/provenance/variant.h"
#include "server/launch/log.h"
#include "study/shard.h"
#include "window/figures/figures.h"

#include <stdlib.h>

/* The fields that a variant keeps from one start of its server to the next. */
static const field_id lasting[] = {
    FIELD_IDLE_POWER_W,
    FIELD_STATUS,
    FIELD_REASON,
    FIELD_STUDY,
    FIELD_COMMAND,
    FIELD_ENV,
    FIELD_FIT_GROUP,
    FIELD_N_LAUNCHES,
    FIELD_LOAD_TIME_S,
    FIELD_LOG,
    FIELD_LOG_LINES,
    FIELD_CRASHES,
    FIELD_REFERENCE_ANSWERS,
    FIELD_ANSWER_CHECK_NOTE,
};

static const field_id of_perplexity[] = {
    FIELD_PERPLEXITY,         FIELD_PERPLEXITY_METHOD, FIELD_PERPLEXITY_WINDOW,
    FIELD_PERPLEXITY_SAMPLES, FIELD_PERPLEXITY_TOKENS, FIELD_PERPLEXITY_ERROR_PCT,
    FIELD_PERPLEXITY_BASIS,   FIELD_PERPLEXITY_NOTE,   FIELD_PERPLEXITY_ASKED,
};

static void take_lasting(struct recorder *recorder, const struct record *stored)
{
    struct record *copy = stored ? record_deep_copy(stored) : NULL;

    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        record_copy_field(recorder->variant, copy, lasting[i]);
    if (!record_known(copy, FIELD_CRASHES))
        record_set_json(recorder->variant, FIELD_CRASHES, json_array());
    recorder_note_perplexity(recorder, copy);
    record_unref(copy);
}

void recorder_describe(struct recorder *recorder, const json_t *fixed_keys,
                       const struct notices *notices)
{
    const struct deployment *deployment = recorder->deployment;
    const struct meter *meter = &recorder->instruments->meter;

    recorder->labels = variant_labels(deployment, meter, notices);
    recorder->variant = variant_describe(deployment, meter, recorder->labels, fixed_keys);
    take_lasting(recorder, NULL);
    record_set_json(recorder->variant, FIELD_FINGERPRINT, fingerprint_take(deployment, meter));
}

void recorder_recall(struct recorder *recorder, const struct record *stored)
{
    recorder->variant = record_deep_copy(stored);
    recorder->labels = record_new(NULL);
    FOR_EACH_FIELD (field, cell_schema)
        if ((field->role == ROLE_LABEL || field->id == FIELD_HOST) &&
            record_is_set(stored, field->id))
            record_copy_field(recorder->labels, stored, field->id);
}

void recorder_clear(struct recorder *recorder)
{
    record_unref(recorder->labels);
    record_unref(recorder->variant);
    *recorder = (struct recorder){recorder->deployment, recorder->instruments, recorder->folder};
}

static void keep_label(struct recorder *recorder, const struct record *stored, field_id label)
{
    record_copy_field(recorder->labels, stored, label);
    record_copy_field(recorder->variant, stored, label);
}

/* A label that the stored cells lack stays unknown, so that their repeats make one row. */
static void keep_unknowns(struct recorder *recorder, const struct record *stored)
{
    static const field_id detected[] = {FIELD_ENGINE, FIELD_ENGINE_VERSION, FIELD_QUANT};
    const char *quant = record_text(stored, FIELD_QUANT);
    const char *asked = recorder->deployment->study->is.quant;

    if (quant && asked && !strcmp(quant, asked))
        keep_label(recorder, stored, FIELD_QUANT); /* as its cells have it, right or wrong */
    for (size_t i = 0; i < COUNT_OF(detected); i++)
        if (record_is_set(stored, detected[i]) && !record_known(stored, detected[i]))
            keep_label(recorder, stored, detected[i]);
    if (!record_known(stored, FIELD_API))
        keep_label(recorder, stored, FIELD_API);
}

void recorder_begin_measuring(struct recorder *recorder, const struct record *stored,
                              bool has_valid_cells, const json_t *corrections)
{
    const struct study *study = recorder->deployment->study;
    json_t *conditions = record_json(recorder->variant, FIELD_CONDITIONS);

    /* Those of a phase that is left out now still bind it. */
    json_object_update_missing(conditions, record_json(stored, FIELD_CONDITIONS));
    take_lasting(recorder, stored);
    if (has_valid_cells)
        keep_unknowns(recorder, stored);
    corrections_apply_to_labels(corrections, study->values, recorder->labels);
    corrections_apply_to_labels(corrections, study->values, recorder->variant);
    address_record(study, recorder->labels, conditions);
    recorder->earlier = (struct unmeasured_work){record_integer(stored, FIELD_UNMEASURED_REQUESTS),
                                                 record_integer(stored, FIELD_UNMEASURED_TOKENS)};
    recorder->is_measuring = true;
}

void recorder_note_start(struct recorder *recorder, const struct start_result *start,
                         const json_t *cuts)
{
    const struct study *study = recorder->deployment->study;
    struct record *variant = recorder->variant;
    bool has_new_cuts = !json_equal(record_json(variant, FIELD_CUTS), cuts);

    record_set_json(variant, FIELD_CUTS, json_deep_copy(cuts));
    if (study_is_campaign(study) || study->is.shard)
        record_set_json(variant, FIELD_STUDY, variant_public_study(study));
    record_set_status(variant, start->status ? start->status : STATUS_OK);
    record_set_text(variant, FIELD_REASON, start->status ? start->reason : NULL);
    if (!study->server.command)
        return;
    record_set_json(variant, FIELD_COMMAND, server_record_command(study, "command"));
    record_set_json(variant, FIELD_ENV, server_record_env(study));
    record_set_json(variant, FIELD_FIT_GROUP, study_fit_group(study));
    if (start->log) {
        record_set_integer(variant, FIELD_N_LAUNCHES, start->number);
        record_set_text(variant, FIELD_LOG, start->log);
    }
    /* A load time says that the variant has run with these cuts. */
    if (!isnan(start->load_time_s) || has_new_cuts)
        record_set_number(variant, FIELD_LOAD_TIME_S, start->load_time_s);
}

void recorder_note_reference(struct recorder *recorder)
{
    const struct reference *reference = deployment_class(recorder->deployment, 0)->reference;

    if (!reference)
        return;
    if (reference->method)
        record_set_json(recorder->variant, FIELD_REFERENCE_ANSWERS, reference_to_json(reference));
    record_set_text(recorder->variant, FIELD_ANSWER_CHECK_NOTE,
                    reference->method ? NULL : reference->why_none);
}

void recorder_note_crash(struct recorder *recorder, const char *reason)
{
    json_array_append_new(record_json(recorder->variant, FIELD_CRASHES),
                          json_text(slice_of(reason)));
}

void recorder_note_log(struct recorder *recorder, const char *log_path)
{
    record_set_json(recorder->variant, FIELD_LOG_LINES,
                    log_matching_lines(log_path, recorder->deployment->study->server.log_patterns));
}

void recorder_note_perplexity(struct recorder *recorder, const struct record *result)
{
    for (size_t i = 0; i < COUNT_OF(of_perplexity); i++)
        record_copy_field(recorder->variant, result, of_perplexity[i]);
}

static void update_totals(struct recorder *recorder)
{
    const struct deployment *deployment = recorder->deployment;
    struct token_amount spent = deployment->budget->total.spent;
    struct unmeasured_work work = deployment_unmeasured(deployment);
    struct record *variant = recorder->variant;

    record_set_integer(variant, FIELD_RUN_SPENT_TOKENS, (long long)fmin(spent.tokens, 9e15));
    record_set_number(variant, FIELD_RUN_SPENT_COST,
                      isnan(deployment->study->is.price_per_mtok_in) ? NAN : spent.cost);
    if (!recorder->is_measuring)
        return;
    record_set_integer(variant, FIELD_UNMEASURED_REQUESTS,
                       recorder->earlier.requests + work.requests);
    record_set_integer(variant, FIELD_UNMEASURED_TOKENS, recorder->earlier.tokens + work.tokens);
    record_set_number(variant, FIELD_IDLE_POWER_W, recorder->instruments->idle_watts);
    record_set_number(
        variant, FIELD_IDLE_POWER_ERROR_W,
        isnan(recorder->instruments->idle_watts) ? NAN : recorder->instruments->idle_error_watts);
}

struct record *recorder_finish(struct recorder *recorder, const struct variant_history *history)
{
    struct record *variant = recorder->variant;

    update_totals(recorder);

    char *invocation = invocation_of(history->whole_study);
    record_set_text(variant, FIELD_INVOCATION, invocation);
    free(invocation);

    char *study = study_text_of(recorder->deployment->study);
    record_set_text(variant, FIELD_STUDY_TOML, study);
    free(study);
    if (history->restarts)
        record_set_json(variant, FIELD_RESTARTS, json_incref(history->restarts));
    if (history->corrections)
        record_set_json(variant, FIELD_CORRECTIONS, json_incref(history->corrections));
    corrections_apply_to_invocation(variant);
    if (recorder->deployment->study->is_canary) {
        record_set_bool(variant, FIELD_CANARY, true);
        record_set_json(variant, FIELD_SHARD, json_incref(history->shard));
    }
    return record_ref(variant);
}

void recorder_label(const struct recorder *recorder, struct record *cell)
{
    const struct study *study = recorder->deployment->study;

    record_update(cell, recorder->labels);
    record_set_text(cell, FIELD_RUN_ID, store_run_id(recorder->folder->store));
    record_set_count(cell, FIELD_LAUNCH, recorder->launch_number ? recorder->launch_number : -1);
    if (study->is_canary)
        record_set_bool(cell, FIELD_CANARY, true);
    if (study_count_servers(study) > 1)
        record_set_integer(cell, FIELD_N_REPLICAS, (long long)study_count_servers(study));
    record_set_text(cell, FIELD_SOURCE, study->is.name);
}

struct cell_requests {
    const struct observation *seen; /* NULL if there are none */
    bool is_buffered;
};

static struct record *next_request(void *context, size_t index, const uint32_t **gaps,
                                   size_t *gap_count)
{
    const struct cell_requests *requests = context;
    const struct observation *seen = requests->seen;

    if (!seen || index == seen->window->exchanges.count)
        return NULL;

    const struct exchange *exchange = window_exchange(seen->window, index);
    *gaps = window_gaps(seen->window, exchange);
    *gap_count = exchange->gap_count;
    return figures_of_request(seen, exchange, requests->is_buffered);
}

bool recorder_save_cell(struct recorder *recorder, struct record *cell,
                        const struct observation *seen, const struct records *sensors,
                        struct error *error)
{
    struct cell_requests requests = {seen, record_has_flag(cell, FLAG_BUFFERED)};

    if (seen)
        update_totals(recorder);
    return store_save_cell(recorder->folder->store, cell, recorder->variant,
                           &(struct request_feed){next_request, &requests}, sensors, error);
}

bool recorder_save_unmeasured(struct recorder *recorder, struct record *cell, enum status status,
                              const char *reason, struct error *error)
{
    recorder_label(recorder, cell);
    verdict_begin(cell, false);
    verdict_conclude(cell, status, reason);
    return recorder_save_cell(recorder, cell, NULL, NULL, error);
}
