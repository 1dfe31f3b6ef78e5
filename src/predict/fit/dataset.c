#include "predict/fit/dataset.h"

#include "predict/model/passes.h"
#include "predict/model/predict.h"
#include "record/cell.h"

#include <math.h>
#include <stdlib.h>

const enum number_field measure_fields[MEASURE_COUNT] = {
    FIELD_DECODE_TOK_S_P50, FIELD_THROUGHPUT_TOK_S, FIELD_PREFILL_TOK_S_P50, FIELD_TTFT_P50_MS,
    FIELD_PEAK_MEMORY_GB,   FIELD_AVG_POWER_W,      FIELD_J_PER_TOKEN};

struct estimate measure_in(const struct answer *answer, enum measure measure)
{
    const struct estimate *const estimates[MEASURE_COUNT] = {
        &answer->decode_tok_s_p50, &answer->throughput_tok_s, &answer->prefill_tok_s_p50,
        &answer->ttft_p50_ms,      &answer->peak_memory_gb,   &answer->avg_power_w,
        &answer->j_per_token};

    return *estimates[measure];
}

static void count(json_t *reasons, const char *reason)
{
    json_t *valid = json_text(slice_of(reason)); /* it may quote a name, cut anywhere */

    reason = json_string_value(valid);
    json_put_integer(reasons, reason, json_get_integer(reasons, reason) + 1);
    json_decref(valid);
}

/* A copy of a row, with what the catalogue's [[rows]] know of it. */
struct amended_row {
    struct record *row;
    double draft_tokens, chunk_tokens; /* or NAN */
    bool is_dated;
};

static void apply_rule(const json_t *rule, struct amended_row *amended)
{
    static const field_id supplied[] = {FIELD_HARDWARE, FIELD_INPUT_TOKENS};
    const json_t *ignore = json_object_get(rule, "ignore");

    for (size_t i = 0; i < json_array_size(ignore); i++)
        record_unset(amended->row,
                     field_find(cell_schema, json_string_value(json_array_get(ignore, i)))->id);
    for (size_t i = 0; i < COUNT_OF(supplied); i++)
        if (!record_known(amended->row, supplied[i]))
            record_field_from_json(amended->row, supplied[i],
                                   json_object_get(rule, field_name(supplied[i])));
    if (json_get_text(rule, "load"))
        record_set_text(amended->row, FIELD_LOAD, json_get_text(rule, "load"));
    if (isnan(amended->draft_tokens))
        amended->draft_tokens = json_get_number(rule, "draft_tokens");
    if (isnan(amended->chunk_tokens))
        amended->chunk_tokens = json_get_number(rule, "chunk_tokens");
    amended->is_dated |= json_get_bool(rule, "dated");
}

/* Returns NULL, or why a rule leaves the row out. */
static const char *amend(const struct catalogue *catalogue, const struct fit_sample *sample,
                         struct amended_row *amended, json_t *assumed)
{
    const json_t *rules = catalogue->lists[KIND_ROWS];
    const char *format = record_text_or(sample->variant, FIELD_IMPORTED_FROM, "");

    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);

        if (strcmp(json_get_text_or(rule, "format", format), format) != 0 ||
            !record_matches_all(sample->row, json_object_get(rule, "where")))
            continue;
        if (json_get_bool(rule, "leave_out"))
            return json_get_text(rule, "reason");
        json_put_bool(assumed, json_get_text(rule, "reason"), true);
        apply_rule(rule, amended);
    }
    /* What failed to load would not have fitted with any prompt. */
    if (sample->is_oom && !record_known(amended->row, FIELD_INPUT_TOKENS))
        record_set_integer(amended->row, FIELD_INPUT_TOKENS, 0);
    return NULL;
}

/* The first of two fields that is known. */
static double first_of(const struct record *row, enum number_field field, enum number_field other)
{
    double value = record_number(row, field);

    return isnan(value) ? record_number(row, other) : value;
}

static double or_else(double value, double fallback)
{
    return isnan(value) ? fallback : value;
}

static const char *why_unusable(const struct record *row)
{
    const char *load = record_text_or(row, FIELD_LOAD, "closed");

    if (record_is_predicted(row))
        return "they are predictions themselves";
    if (record_integer(row, FIELD_N_REPLICAS) > 1)
        return "their load was divided among several servers";
    if (strcmp(load, "closed") != 0 && strcmp(load, "burst") != 0)
        return "they had a schedule, and constants are fitted to closed loops and bursts";
    if (record_number(row, FIELD_TURNS) > 1 || record_number(row, FIELD_SHARED_PREFIX_TOKENS) > 0 ||
        record_number(row, FIELD_IDLE_GAP_S) > 0 || record_known(row, FIELD_SESSION_REPLAY))
        return "the formulas have no conversations, shared prefixes or pauses";
    if (record_integer(row, FIELD_IMAGES) || record_known(row, FIELD_CLASSES) ||
        record_known(row, FIELD_N_ITEMS))
        return "the formulas have no images, batches of items or mixed traffic";
    return NULL;
}

static const char *take_demand(const struct amended_row *amended, const struct record *variant,
                               const struct label_defaults *defaults, struct demand *demand,
                               json_t *assumed)
{
    double assumed_input = defaults->input_tokens;
    const struct record *row = amended->row;
    double input = first_of(row, FIELD_PROMPT_TOKENS_MEAN, FIELD_INPUT_TOKENS);
    double output = first_of(row, FIELD_GENERATED_TOKENS_MEAN, FIELD_OUTPUT_TOKENS);
    double accepted = record_number(row, FIELD_SPEC_ACCEPT_LEN);
    double drafts = or_else(amended->draft_tokens,
                            100 * (accepted - 1) / record_number(row, FIELD_SPEC_ACCEPT_PCT));

    if (isnan(input) && !isnan(assumed_input))
        json_put_bool(assumed, "no prompt length is stated, so it is that of --input-tokens", true);
    demand->input_tokens = round(or_else(input, assumed_input));
    /* A test of the prompt alone ends with the first token. */
    demand->output_tokens = output == 0 ? 1 : round(or_else(output, demand->output_tokens));
    demand->users = or_else(record_number(row, FIELD_CONCURRENCY), 1);
    demand->in_bursts = !strcmp(record_text_or(row, FIELD_LOAD, ""), "burst");
    demand->slots = or_else(json_get_number(record_json(variant, FIELD_SERVER), "slots"), 0);
    if (demand->slots == 0 && defaults->slots > 0) {
        json_put_bool(assumed, "no limit on concurrency is stated, so it is that of --slots", true);
        demand->slots = defaults->slots;
    }
    if (record_origin(row) == ORIGIN_IMPORTED)
        demand->cache_hit_pct = or_else(record_number(row, FIELD_CACHE_HIT_PCT), 0);
    if (accepted > 1) {
        demand->accept_len = accepted;
        demand->draft_tokens = fmax(round(drafts), ceil(accepted - 1));
    }
    if (isnan(demand->input_tokens))
        return "no prompt length is stated; give the one to assume as --input-tokens";
    if (accepted > 1 && isnan(drafts))
        return "they speculate, with an unknown number of draft tokens";
    for (const struct numeric_member *member = demand_members; member->name; member++)
        if (!member_allows(member, member_of(member, demand)))
            return "a length or a count is out of range";
    return NULL;
}

/* Where a row of our own has no prefill speed, it was withheld. */
static double prefill_of(const struct record *row, const struct demand *demand)
{
    bool is_imported = record_origin(row) == ORIGIN_IMPORTED;
    double ttft_ms = is_imported ? first_of(row, FIELD_TTFT_P50_MS, FIELD_TTFT_MEAN_MS) : NAN;

    return or_else(record_number(row, FIELD_PREFILL_TOK_S_P50),
                   1e3 * fresh_tokens(demand) / ttft_ms);
}

/* What a server takes follows from the window that it was started with, not from a row's load. */
static bool take_measures(const struct record *row, struct fit_sample *sample)
{
    const struct demand *demand = &sample->setup.question.demand;
    double *measured = sample->measured;
    bool is_alone = demand->users == 1, any = false;
    bool is_cached = record_has_flag(row, FLAG_CACHE_HITS);

    measured[MEASURE_DECODE] = or_else(record_number(row, FIELD_DECODE_TOK_S_P50),
                                       1e3 / first_of(row, FIELD_TPOT_P50_MS, FIELD_TPOT_MEAN_MS));
    measured[MEASURE_THROUGHPUT] = !is_alone || isnan(measured[MEASURE_DECODE])
                                       ? record_number(row, FIELD_THROUGHPUT_TOK_S)
                                       : NAN;
    measured[MEASURE_PREFILL] =
        is_alone && !is_cached && demand->input_tokens > 0 ? prefill_of(row, demand) : NAN;
    measured[MEASURE_TTFT] =
        !is_alone && !is_cached && sample->has_length ? record_number(row, FIELD_TTFT_P50_MS) : NAN;
    measured[MEASURE_ENERGY] = record_number(row, FIELD_J_PER_TOKEN);
    measured[MEASURE_MEMORY] =
        record_text(row, FIELD_MEMORY_SOURCE) ? NAN : record_number(row, FIELD_PEAK_MEMORY_GB);
    measured[MEASURE_POWER] = record_number(row, FIELD_AVG_POWER_W);
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        if (!(measured[measure] > 0 && isfinite(measured[measure])))
            measured[measure] = NAN;
        any |= !isnan(measured[measure]);
    }
    return any;
}

/* No constants explain such a row, and it would only bend them. */
static const char *why_inexplicable(const struct fit_sample *sample)
{
    long long nodes = record_integer(sample->row, FIELD_NODES);
    struct answer answer;

    predict_values(&sample->setup.question, &answer);
    if (answer.fitness == FITS_NOT_TOPOLOGY)
        return "the formulas refuse their topology for that model";
    if (nodes > 0 && (nodes > 1) != (answer.nodes > 1))
        return "their count of nodes shows a link other than the assumed one; name the --link "
               "between them";
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (measure != MEASURE_TTFT && /* a queue may make that far longer */
            fabs(log10(measure_in(&answer, measure).value / sample->measured[measure])) > 3)
            return "a figure is over 1,000 times off its prediction; check its unit";
    return NULL;
}

/* Returns NULL, or why it is left out. */
static const char *make_sample(struct labels *labels, const struct amended_row *amended,
                               struct fit_sample *sample, json_t *assumed)
{
    const struct record *row = amended->row;
    const char *why = why_unusable(row);

    sample->has_length =
        !isnan(first_of(sample->row, FIELD_PROMPT_TOKENS_MEAN, FIELD_INPUT_TOKENS));
    if (!why)
        why = labels_resolve(labels, row, &sample->setup, assumed);
    if (!why)
        why = take_demand(amended, sample->variant, &labels->defaults,
                          &sample->setup.question.demand, assumed);
    if (why)
        return why;
    sample->is_dated = amended->is_dated;
    if (!isnan(amended->chunk_tokens))
        sample->setup.question.engine.chunk_tokens = amended->chunk_tokens;
    if (record_origin(row) == ORIGIN_SIMULATED)
        json_put_bool(assumed, "they are simulated, not measured", true);
    if (!take_measures(sample->is_oom ? NULL : row, sample) && !sample->is_oom)
        return "they have no figure that is predicted";
    return why_inexplicable(sample);
}

static void add_sample(struct labels *labels, struct fit_sample sample, struct fit_dataset *dataset)
{
    json_t *assumed = json_object(), *ignored = NULL;
    struct amended_row amended = {record_copy(sample.row), NAN, NAN};
    const char *why = amend(labels->catalogue, &sample, &amended, assumed), *reason = NULL;

    if (!why)
        why = make_sample(labels, &amended, &sample, assumed);
    if (why) {
        count(dataset->left_out, why);
    } else {
        ARRAY_PUSH(dataset->samples, sample);
        json_object_foreach(assumed, reason, ignored)
        {
            count(dataset->assumed, reason);
        }
    }
    record_unref(amended.row);
    json_decref(assumed);
}

void dataset_gather(const struct catalogue *catalogue, const struct summary *summary,
                    const struct label_defaults *defaults, struct fit_dataset *dataset)
{
    struct record_map variants = variants_index(summary->variants);
    struct labels labels;

    *dataset = (struct fit_dataset){.left_out = json_object(), .assumed = json_object()};
    labels_open(&labels, catalogue, summary->rows, defaults);
    FOR_EACH_RECORD (row, summary->rows)
        add_sample(&labels, (struct fit_sample){.row = row, .variant = variant_in(&variants, row)},
                   dataset);
    FOR_EACH_RECORD (cell, summary->cells)
        if (record_status(cell) == STATUS_OOM)
            add_sample(&labels,
                       (struct fit_sample){
                           .is_oom = true, .row = cell, .variant = variant_in(&variants, cell)},
                       dataset);
    labels_close(&labels);
    record_map_free(&variants);
}

void dataset_free(struct fit_dataset *dataset)
{
    free(dataset->samples.items);
    json_decref(dataset->left_out);
    json_decref(dataset->assumed);
    *dataset = (struct fit_dataset){0};
}

selection dataset_select(const struct fit_dataset *dataset, const struct setup *system)
{
    selection chosen = {0};

    for (size_t i = 0; i < dataset->samples.count; i++) {
        const struct fit_sample *sample = &dataset->samples.items[i];

        if (!sample->is_oom && (!system || setups_share_system(&sample->setup, system)))
            ARRAY_PUSH(chosen, sample);
    }
    return chosen;
}

bool dataset_refuse(const struct fit_dataset *dataset, const char *flag, struct error *error)
{
    void *first = json_object_iter(dataset->left_out);

    if (dataset->samples.count)
        return fail(
            error, EXIT_USAGE, "%s: no row is of this engine and device; the first is of %s on %s",
            flag, dataset->samples.items[0].setup.engine, dataset->samples.items[0].setup.hardware);
    if (first)
        return fail(error, EXIT_USAGE, "%s: no row can be used; of the first, %s", flag,
                    json_object_iter_key(first));
    return fail(error, EXIT_USAGE, "%s: there is no valid row; see `tokdyno report` on it", flag);
}
