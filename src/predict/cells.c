#include "predict/cells.h"

#include "base/text/text.h"
#include "predict/catalogue/failures.h"
#include "predict/catalogue/perplexity.h"
#include "predict/model/predict.h"
#include "predict/model/words.h"
#include "predict/simulated_window.h"
#include "record/cell.h"
#include "record/verdict.h"
#include "results/analysis/summary.h"

#include <math.h>

_Static_assert((int)INTERACTIVE_S == (int)BATCH_ONLY_S, "one limit for measured and predicted");

enum { ID_DIGITS = 16, LONGEST_WORDS = 512 };

static void put_labels(struct record *cell, const struct setup *setup, const struct answer *answer)
{
    const struct demand *demand = &setup->question.demand;

    record_set_textf(cell, FIELD_VARIANT, "%s %s %s on %s, %s", setup->model, setup->quant,
                     setup->topology, setup->hardware, setup->engine);
    record_set_text(cell, FIELD_SOURCE, "predict");
    record_set_origin(cell, ORIGIN_PREDICTED);
    record_set_text(cell, FIELD_MODEL, setup->model);
    record_set_text(cell, FIELD_MODEL_LABEL, setup->model);
    record_set_text(cell, FIELD_ENGINE, setup->engine);
    record_set_text(cell, FIELD_HARDWARE, setup->hardware_label);
    record_set_text(cell, FIELD_HARDWARE_NAME, setup->hardware);
    record_set_text(cell, FIELD_QUANT, setup->quant);
    record_set_text(cell, FIELD_TOPOLOGY, setup->topology);
    record_set_integer(cell, FIELD_DEVICES, llround(answer->devices));
    record_set_integer(cell, FIELD_NODES, llround(answer->nodes));
    record_set_text(cell, FIELD_LINK, answer->devices > 1 ? setup->link : NULL);
    record_set_integer(cell, FIELD_REPEAT, 0);
    record_set_text(cell, FIELD_KV_DTYPE, setup->kv_dtype);
    record_set_integer(cell, FIELD_CHUNK_TOKENS, llround(setup->question.engine.chunk_tokens));
    record_set_text(cell, FIELD_LOAD,
                    demand->rate > 0        ? "rate"
                    : demand->in_bursts > 0 ? "burst"
                                            : "closed");
    record_set_integer(cell, FIELD_INPUT_TOKENS, llround(demand->input_tokens));
    record_set_integer(cell, FIELD_OUTPUT_TOKENS, llround(demand->output_tokens));
    if (demand->rate > 0) {
        record_set_number(cell, FIELD_RATE, demand->rate);
        record_set_text(cell, FIELD_ARRIVALS, "Poisson");
    } else {
        record_set_integer(cell, FIELD_CONCURRENCY, llround(demand->users));
    }
    record_set_number(cell, FIELD_CACHE_HIT_PCT,
                      demand->cache_hit_pct > 0 ? demand->cache_hit_pct : NAN);
    record_set_number(cell, FIELD_SPEC_ACCEPT_LEN,
                      demand->draft_tokens > 0 ? demand->accept_len : NAN);
}

static void put_estimate(struct record *cell, enum number_field field, struct estimate estimate)
{
    record_set_number(cell, field, estimate.value);
    record_set_interval(cell, field, (struct interval){estimate.low, estimate.high});
}

static void put_figures(struct record *cell, const struct answer *answer)
{
    static const enum number_field parts[PART_COUNT] = {
        FIELD_WEIGHTS_MS, FIELD_KV_MS, FIELD_COMPUTE_MS, FIELD_LINK_MS, FIELD_OVERHEAD_MS};

    put_estimate(cell, FIELD_DECODE_TOK_S_P50, answer->decode_tok_s_p50);
    put_estimate(cell, FIELD_PREFILL_TOK_S_P50, answer->prefill_tok_s_p50);
    put_estimate(cell, FIELD_USER_TOK_S_P50, answer->user_tok_s_p50);
    put_estimate(cell, FIELD_THROUGHPUT_TOK_S, answer->throughput_tok_s);
    put_estimate(cell, FIELD_TTFT_P50_MS, answer->ttft_p50_ms);
    put_estimate(cell, FIELD_TTFT_P90_MS, answer->ttft_p90_ms);
    put_estimate(cell, FIELD_TTFT_P99_MS, answer->ttft_p99_ms);
    put_estimate(cell, FIELD_SLO_MET_PCT, answer->slo_met_pct);
    put_estimate(cell, FIELD_CAPACITY_REQ_S, answer->capacity_req_s);
    put_estimate(cell, FIELD_TPOT_P50_MS, answer->tpot_p50_ms);
    put_estimate(cell, FIELD_E2E_P50_MS, answer->e2e_p50_ms);
    put_estimate(cell, FIELD_PEAK_MEMORY_GB, answer->peak_memory_gb);
    put_estimate(cell, FIELD_AVG_POWER_W, answer->avg_power_w);
    put_estimate(cell, FIELD_J_PER_TOKEN, answer->j_per_token);
    put_estimate(cell, FIELD_TOK_PER_J, answer->tok_per_j);
    put_estimate(cell, FIELD_COST_PER_MTOK, answer->cost_per_mtok);
    for (int part = 0; part < PART_COUNT; part++)
        record_set_number(cell, parts[part], answer->part_ms[part]);
    record_set_number(cell, FIELD_COST_PER_HOUR,
                      answer->cost_per_mtok.value * answer->throughput_tok_s.value * 3600 / 1e6);
    record_set_number(cell, FIELD_WEIGHTS_GB, answer->weights_gb);
    record_set_number(cell, FIELD_KV_GB, answer->kv_gb);
    record_set_number(cell, FIELD_USABLE_GB, answer->usable_gb);
    record_set_text(cell, FIELD_BOUND,
                    isnan(answer->bound) ? NULL : part_names[(int)answer->bound]);
    record_set_count(cell, FIELD_RUNNING, isnan(answer->running) ? -1 : llround(answer->running));
}

static void put_verdict(struct record *cell, const struct question *question,
                        const struct answer *answer)
{
    double context = question->demand.input_tokens + question->demand.output_tokens;
    char words[LONGEST_WORDS];

    verdict_begin(cell, !isnan(answer->avg_power_w.value));
    words_of_fitness(question, answer, words, sizeof words);
    if (answer->fitness > FITS_BATCH_ONLY) {
        verdict_conclude(cell,
                         answer->fitness == FITS_NOT_MEMORY ? STATUS_OOM
                         : answer->fitness == FITS_NOT_RATE ? STATUS_OVERLOADED
                                                            : STATUS_REFUSED,
                         words);
        return;
    }
    if (answer->fitness == FITS_BATCH_ONLY)
        verdict_raise(cell, FLAG_BATCH_ONLY, "%s", words);
    if (question->model.context > 0 && context > question->model.context)
        verdict_raise(cell, FLAG_BEYOND_WINDOW,
                      "prompt and output are over the model's %.0f tokens",
                      question->model.context);
    words_of_unbacked((unsigned)answer->unbacked, words, sizeof words);
    if (*words)
        verdict_raise(cell, FLAG_UNBACKED, "no measurement backs %s", words);
}

/* Its memory is still known, but no speed is that of something that does not run. */
static void forget_speeds(struct answer *answer)
{
    struct estimate memory = answer->peak_memory_gb;

    for (const struct numeric_member *member = estimate_members; member->name; member++)
        *(struct estimate *)member_in(member, answer) = (struct estimate){NAN, NAN, NAN};
    for (int part = 0; part < PART_COUNT; part++)
        answer->part_ms[part] = NAN;
    answer->peak_memory_gb = memory;
    answer->bound = answer->running = NAN;
}

static void put_failure(struct record *cell, const json_t *failure)
{
    struct buffer reason = {0};

    buffer_printf(&reason, "%s, at %s, as found by %s", json_get_text(failure, "reason"),
                  json_get_text(failure, "quant"), json_get_text(failure, "source"));
    verdict_begin(cell, false);
    verdict_conclude(cell, STATUS_TIMEOUT, reason.data);
    buffer_free(&reason);
}

static void put_constants(struct record *cell, const struct setup *setup)
{
    static const char *const bases[] = {[FITTED_TO_DEVICE] = "fitted to this device",
                                        [FITTED_TO_GENERATION] = "fitted to its generation",
                                        [FITTED_TO_FAMILY] = "fitted to its family",
                                        [FITTED_TO_OTHERS] = "fitted to other devices"};

    if (setup->constants_entry)
        record_set_textf(
            cell, FIELD_CONSTANTS, "%s: %s", bases[setup->fitted_to],
            json_get_text_or(setup->constants_entry, "source", "the user's catalogue"));
    else
        record_set_text(cell, FIELD_CONSTANTS, "assumed of the engine, and fitted to nothing");
}

struct record *cell_predicted(const struct catalogue *catalogue, const struct setup *setup,
                              const char *constants, struct simulation *simulation)
{
    const json_t *quality = perplexity_find(catalogue, setup->model, setup->engine, setup->quant);
    struct record *cell = record_new(cell_schema);
    struct answer answer;

    if (setup->question.demand.rate > 0)
        predict_rate(&setup->question, simulation, &answer);
    else
        predict(&setup->question, &answer);

    const json_t *failure =
        answer.fitness <= FITS_BATCH_ONLY ? failure_find(catalogue, setup) : NULL;
    if (failure)
        forget_speeds(&answer);
    if (setup->question.demand.output_tokens == 1) /* as in a measurement */
        answer.tpot_p50_ms = answer.decode_tok_s_p50 = (struct estimate){NAN, NAN, NAN};
    put_labels(cell, setup, &answer);
    if (setup->question.demand.rate > 0 && !isnan(answer.throughput_tok_s.value))
        simulated_window_put(cell, &setup->question, simulation);
    put_figures(cell, &answer);
    if (failure)
        put_failure(cell, failure);
    else
        put_verdict(cell, &setup->question, &answer);
    record_set_number(cell, FIELD_PRICE, answer.devices * setup->question.device.price);
    record_set_number(cell, FIELD_PERPLEXITY, json_get_number(quality, "perplexity"));
    record_set_number(cell, FIELD_PERPLEXITY_LOSS_PCT, perplexity_loss_pct(catalogue, quality));
    record_set_text(cell, FIELD_PERPLEXITY_SOURCE, json_get_text(quality, "source"));
    if (constants)
        record_set_text(cell, FIELD_CONSTANTS, constants);
    else
        put_constants(cell, setup);
    return cell;
}

static struct record *variant_of(const struct record *cell)
{
    struct record *variant = record_new(NULL);

    record_set_text(variant, FIELD_NAME, record_text(cell, FIELD_VARIANT));
    record_copy_field(variant, cell, FIELD_SOURCE);
    record_set_json(variant, FIELD_CUTS, json_array());
    FOR_EACH_FIELD (field, cell_schema)
        if (field->role == ROLE_LABEL)
            record_copy_field(variant, cell, field->id);
    record_set_textf(variant, FIELD_CONDITIONS_NOTE, "The constants are %s.",
                     record_text(cell, FIELD_CONSTANTS));
    return variant;
}

/* A digest of the cells, so that one question always gets one id. */
static void put_run_id(struct records *cells)
{
    struct buffer text = {0}, id = {0};

    buffer_add_char(&text, '[');
    FOR_EACH_RECORD (cell, cells) {
        buffer_add_text(&text, text.length > 1 ? "," : "");
        record_write(&text, cell);
    }
    buffer_add_char(&text, ']');
    text_add_digest(&id, buffer_slice(&text), ID_DIGITS);
    FOR_EACH_RECORD (cell, cells)
        record_set_text(cell, FIELD_RUN_ID, id.data);
    buffer_free(&text);
    buffer_free(&id);
}

struct summary *cells_summary(struct records *cells)
{
    struct record_groups by_variant = records_group_by(cells, FIELD_VARIANT);
    struct records *variants = records_new();
    struct summary *summary = summary_empty();

    put_run_id(cells);
    for (size_t i = 0; i < by_variant.count; i++)
        records_take(variants, variant_of(records_at(by_variant.items[i].records, 0)));
    summary->study = json_object();
    summary->variants = variants;
    summary->cells = records_ref(cells);
    summary->search = json_object();
    summary_complete(summary, NULL);
    record_groups_free(&by_variant);
    return summary;
}
