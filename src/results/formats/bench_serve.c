/* `vllm bench serve`, and `max benchmark`, which grew from it. Both define TPOT and ITL as we do.
 */
#include "base/text.h"
#include "results/formats/serving.h"

#include <math.h>

static const char *const statistics[] = {"mean", "median", "p90", "p99", "p100"};

static json_t *shared_cell(struct entry *entry, const char *e2e_pattern)
{
    static const struct mapping mappings[] = {
        {"model_id", "model"},
        {"max_concurrency", "concurrency"},
        {"request_rate", "rate"},
        {"duration", "wall_s"},
        {"total_input_tokens", "prompt_tokens"},
        {"total_output_tokens", "generated_tokens"},
        {"request_throughput", "request_rate"},
        /* Neither records these, but --metadata can add them. */
        {"engine"},
        {"engine_version"},
        {"hardware"},
        {"quant"},
        {"topology"},
        {0},
    };
    json_t *cell = json_object();

    entry_take(entry, mappings, cell);
    serving_take_latency(entry, "*_ttft_ms", statistics, "ttft", 1, cell);
    serving_take_latency(entry, "*_tpot_ms", statistics, "tpot", 1, cell);
    serving_take_latency(entry, "*_itl_ms", statistics, "itl", 1, cell);
    serving_take_latency(entry, e2e_pattern, statistics, "e2e", 1, cell);
    serving_put_decode_speed(cell);
    return cell;
}

static void put_load(json_t *cell, struct entry *entry)
{
    serving_put_requests(cell, entry_count(entry, "completed"));
    serving_put_gamma_load(cell,
                           entry_has(entry, "burstiness") ? entry_number(entry, "burstiness") : 1);
}

/* Results that were appended to one file may differ in lengths, which it does not state. Those
 * whose means are far apart must not pass for repeats. */
static void put_rough_length(json_t *settings, const char *name, double tokens, double requests)
{
    if (tokens > 0 && requests > 0)
        json_put_number(settings, name, exp2(round(log2(tokens / requests))));
}

static void read_vllm(struct import *import, struct entry *entry)
{
    static const struct mapping mappings[] = {
        {"output_throughput", "throughput_tok_s"},
        {"request_goodput", "goodput_req_s"},
        {"request_goodput:", "goodput_req_s"}, /* as one release spelled it */
        {"spec_decode_acceptance_length", "spec_accept_len"},
        {"spec_decode_acceptance_rate", "spec_accept_pct"},
        {"spec_decode_draft_tokens", "spec_draft_tokens"},
        {"failed", "n_errors"},
        {0},
    };
    static const char *const settings[] = {"label", "backend", "burstiness", "ramp_up_strategy",
                                           NULL};
    json_t *cell = shared_cell(entry, "*_e2el_ms");
    double completed = entry_count(entry, "completed");
    double missing = entry_count(entry, "num_prompts") - completed;

    if (missing >= 0) /* older releases have no `failed` */
        json_put_integer(cell, "n_errors", llround(missing));
    entry_take(entry, mappings, cell);
    put_load(cell, entry);

    json_t *traits = serving_settings(entry, settings);
    put_rough_length(traits, "input_near", json_get_number(cell, "prompt_tokens"), completed);
    put_rough_length(traits, "output_near", json_get_number(cell, "generated_tokens"), completed);
    import_add(import, cell, traits);
}

const struct format vllm_format = {
    .name = "vllm bench serve result",
    .layouts = LAYOUT_JSON,
    .signs = "duration,completed,total_output_tokens,output_throughput",
    .read = read_vllm,
    .conditions = "Measured by vllm bench serve, which does not record the lengths that were asked "
                  "for; prompt_tokens_mean and generated_tokens_mean say what they came to.",
};

/* A length may be a distribution, such as N(100,10), which is no one setting. */
static void take_length(struct entry *entry, const char *name, json_t *cell, const char *field)
{
    const char *text = entry_text(entry, name);
    int64_t length = 0;

    if (text && text_to_count(slice_of(text), INT32_MAX, &length))
        json_put_integer(cell, field, length);
}

/* With no limit, max_concurrency holds the number of requests, and only the flags tell. */
static void correct_concurrency(struct entry *entry, json_t *cell)
{
    static const struct mapping mappings[] = {{"max_concurrent_conversations", "concurrency"}, {0}};
    const json_t *flags = json_object_get(entry->object, "client_args");

    if (!json_is_null(json_object_get(flags, "max_concurrency")))
        return;
    json_object_del(cell, "concurrency");
    entry_take(entry, mappings, cell);
}

/* Its output_throughput is each request's decode speed, not the total. */
static void read_max(struct import *import, struct entry *entry)
{
    static const struct mapping mappings[] = {
        {"failures", "n_errors"}, {"median_output_throughput", "decode_tok_s_p50"}, {0}};
    static const char *const settings[] = {"backend", "dataset_name", "burstiness", NULL};
    json_t *cell = shared_cell(entry, "*_latency_ms");
    const char *dataset = entry_text(entry, "dataset_name"),
               *backend = entry_text(entry, "backend");

    entry_take(entry, mappings, cell);
    json_put_number(cell, "throughput_tok_s",
                    json_get_number(cell, "generated_tokens") / json_get_number(cell, "wall_s"));
    if (dataset && !strcmp(dataset, "random")) {
        take_length(entry, "client_args.random_input_len", cell, "input_tokens");
        take_length(entry, "client_args.random_output_len", cell, "output_tokens");
    }
    if (backend && !json_get_text(cell, "engine")) {
        struct slice rest = slice_of(backend), engine = slice_split(&rest, '-');

        json_object_set_new(cell, "engine",
                            json_text(slice_is(engine, "modular") ? slice_of("max") : engine));
    }
    correct_concurrency(entry, cell);
    put_load(cell, entry);
    import_add(import, cell, serving_settings(entry, settings));
}

const struct format max_format = {
    .name = "max benchmark result",
    .layouts = LAYOUT_JSON | LAYOUT_CSV,
    .signs = "duration,completed,total_output_tokens,mean_output_throughput",
    .read = read_max,
    .conditions = "Measured by max benchmark, which may leave out the first and last requests, and "
                  "outliers. Throughput is the tokens of the others over their time.",
    .forces_length = true,
};
