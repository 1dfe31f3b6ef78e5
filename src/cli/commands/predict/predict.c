#include "base/text/text.h"
#include "cli/command.h"
#include "cli/commands/predict/flags.h"
#include "cli/commands/predict/list.h"
#include "cli/terminal.h"
#include "predict/catalogue/perplexity.h"
#include "predict/catalogue/reader.h"
#include "predict/fit/constants_file.h"
#include "predict/fit/score.h"
#include "report/prediction/prediction.h"
#include "report/report.h"
#include "results/import/sources.h"
#include "results/store/export.h"
#include "results/store/store.h"
#include "window/slo.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

/* A summary with the dataset that borrows from it. */
struct measured_source {
    struct summary *summary;
    struct fit_dataset dataset;
};

struct predict_job {
    struct predict_flags flags;
    struct catalogue catalogue;
    struct prediction_query query;
    json_t *lists; /* those that the query borrows */
    struct measured_source calibration, subject;
    struct buffer out;
    struct page page;
};

static bool is_format(const struct predict_job *job, const char *format)
{
    return !strcmp(job->flags.format, format);
}

static const json_t *split(struct predict_job *job, const json_t *lists)
{
    json_t *names = arguments_split_lists(lists);

    if (names)
        json_array_append_new(job->lists, names);
    return names;
}

static bool has_limits(const struct plan_limits *limits)
{
    for (size_t i = 0; i < sizeof *limits / sizeof(double); i++)
        if (!isnan(((const double *)limits)[i]))
            return true;
    return false;
}

static bool take_speculation(const struct predict_flags *flags, struct demand *demand,
                             struct error *error)
{
    double drafts = (double)flags->draft_tokens;

    if (isnan(flags->accept_len))
        return !flags->draft_tokens ||
               fail(error, EXIT_USAGE, "--draft-tokens needs --accept-len, which a run measures");
    if (drafts > 0 && flags->accept_len > drafts + 1)
        return fail(
            error, EXIT_USAGE,
            "--accept-len counts the accepted drafts and one token more, so with %.0f drafts "
            "it is at most %.0f",
            drafts, drafts + 1);
    demand->accept_len = flags->accept_len;
    demand->draft_tokens =
        drafts > 0 ? drafts : fmin(64, fmax(1, round(2 * (flags->accept_len - 1))));
    return true;
}

static bool take_load(const struct predict_flags *flags, struct demand *demand, struct error *error)
{
    struct slo slo;

    if (flags->rate && (flags->concurrency || !strcmp(flags->load, "burst")))
        return fail(error, EXIT_USAGE,
                    "--rate takes the place of --concurrency and --load burst; --slots limits "
                    "the requests that run at once");
    if (!flags->rate && !strcmp(flags->load, "rate"))
        return fail(error, EXIT_USAGE, "--load rate needs --rate, in requests a second");
    if (!slo_parse(flags->slo, &slo, error)) {
        error_prefix(error, "--slo");
        return false;
    }
    demand->in_bursts = !strcmp(flags->load, "burst");
    demand->slots = (double)flags->slots;
    demand->cache_hit_pct = flags->cache_hit_pct;
    /* A predicted reply has no reasoning, so its first token is its first output. */
    demand->slo_ttft_ms =
        slo.ttft > 0 && slo.ttfo > 0 ? fmin(slo.ttft, slo.ttfo) : slo.ttft + slo.ttfo;
    demand->slo_tpot_ms = slo.tpot;
    demand->slo_e2e_ms = slo.e2e;
    return true;
}

/* With a limit, or with an SLO and no hardware to try it on. */
static const char *plan_order(const struct predict_flags *flags)
{
    if (flags->order)
        return flags->order;
    return has_limits(&flags->limits) || (flags->slo && !flags->hardware) ? "price" : NULL;
}

static bool make_query(struct predict_job *job, struct error *error)
{
    const struct predict_flags *flags = &job->flags;
    struct prediction_query *query = &job->query;

    *query = (struct prediction_query){.spec = {.model = flags->model,
                                                .link = flags->link,
                                                .kv_dtype = flags->kv_dtype,
                                                .chunk_tokens = (double)flags->chunk_tokens,
                                                .memory_gb = flags->memory_gb,
                                                .bandwidth_gb_s = flags->bandwidth_gb_s,
                                                .tflops = flags->tflops,
                                                .watts = flags->watts,
                                                .price = flags->price,
                                                .link_gb_s = flags->link_gb_s,
                                                .link_latency_us = flags->link_latency_us},
                                       .hardware = split(job, flags->hardware),
                                       .engines = split(job, flags->engine),
                                       .quants = split(job, flags->quant),
                                       .topologies = split(job, flags->topology),
                                       .input_tokens = flags->input_tokens,
                                       .output_tokens = flags->output_tokens,
                                       .users = flags->concurrency,
                                       .rates = flags->rate,
                                       .slo = flags->slo,
                                       .order = plan_order(flags),
                                       .limits = flags->limits,
                                       .notices = &terminal_notices};
    members_reset(demand_members, &query->demand);
    query->limits.min_slo_met_pct = flags->slo ? flags->slo_target_pct : NAN;
    query->demand.price_per_hour = flags->price_per_hour;
    query->demand.price_per_kwh = flags->price_per_kwh;
    if (json_array_size(query->hardware) != 1 &&
        !isnan(fmax(fmax(flags->memory_gb, flags->bandwidth_gb_s),
                    fmax(flags->tflops, fmax(flags->watts, flags->price)))))
        return fail(error, EXIT_USAGE, "a device's own numbers need one --hardware, of any name");
    return take_load(flags, &query->demand, error) &&
           take_speculation(flags, &query->demand, error);
}

static const char *only_text(const json_t *list)
{
    return json_array_size(list) == 1 ? json_string_value(json_array_get(list, 0)) : NULL;
}

/* What the question settles of engine and format stands in too. */
static struct label_defaults label_defaults_of(const struct predict_job *job, struct setup *asked)
{
    const struct prediction_query *query = &job->query;
    struct label_defaults defaults = {query->spec, NAN, query->demand.slots};
    struct setup_spec *spec = &defaults.spec;
    struct error ignored;

    spec->hardware = only_text(query->hardware);
    spec->engine = only_text(query->engines);
    spec->quant = only_text(query->quants);
    if (json_array_size(query->input_tokens) == 1)
        defaults.input_tokens = json_number_value(json_array_get(query->input_tokens, 0));
    if (spec->model && spec->hardware && setup_make(&job->catalogue, spec, asked, &ignored)) {
        spec->engine = query->engines ? spec->engine : asked->engine;
        spec->quant = query->quants ? spec->quant : asked->quant;
    }
    return defaults;
}

static void tell_counts(const char *flag, const char *what, json_t *counts)
{
    const char *reason = NULL;
    json_t *count = NULL;

    json_object_foreach(counts, reason, count)
    {
        notify(&terminal_notices, "%s: %lld row%s%s: %s", flag,
               (long long)json_integer_value(count), plural(json_integer_value(count)), what,
               reason);
    }
}

static bool read_source(struct predict_job *job, const char *flag, const json_t *paths,
                        const json_t *more_filters, struct measured_source *source,
                        struct error *error)
{
    json_t *filters = json_array();
    struct setup asked;

    json_array_extend(filters, (json_t *)job->flags.where);
    json_array_extend(filters, (json_t *)more_filters);
    source->summary = summary_read(paths, filters, &terminal_notices, error);
    json_decref(filters);
    if (!source->summary)
        return false;

    struct label_defaults defaults = label_defaults_of(job, &asked);
    perplexities_take(&job->catalogue, source->summary);
    dataset_gather(&job->catalogue, source->summary, &defaults, &source->dataset);
    tell_counts(flag, " left out", source->dataset.left_out);
    tell_counts(flag, "", source->dataset.assumed);
    return source->dataset.samples.count || dataset_refuse(&source->dataset, flag, error);
}

static bool read_measurements(struct predict_job *job, struct error *error)
{
    const struct predict_flags *flags = &job->flags;

    if (flags->measured) {
        struct summary *summary = summary_read(flags->measured, NULL, &terminal_notices, error);

        if (!summary)
            return false;
        perplexities_take(&job->catalogue, summary);
        summary_free(summary);
    }
    if (!flags->calibrate)
        return !flags->calibrate_where ||
               fail(error, EXIT_USAGE, "--calibrate-where needs --calibrate SOURCE");
    job->query.calibration = &job->calibration.dataset;
    return read_source(job, "--calibrate", flags->calibrate, flags->calibrate_where,
                       &job->calibration, error);
}

static bool has_scored(const json_t *scores)
{
    for (size_t i = 0; i < json_array_size(scores); i++)
        if (json_get_integer(json_array_get(scores, i), "n_rows"))
            return true;
    return false;
}

static bool score(struct predict_job *job, struct error *error)
{
    const struct fit_dataset *dataset = &job->subject.dataset;

    if (is_format(job, "csv") || is_format(job, "html"))
        return fail(error, EXIT_USAGE, "--score prints a table, md or json");
    if (!read_source(job, "--score", job->flags.score, NULL, &job->subject, error))
        return false;

    json_t *scores = score_dataset(dataset, job->flags.hold_out, job->query.calibration);
    if (!has_scored(scores)) {
        json_decref(scores);
        return fail(error, EXIT_USAGE,
                    "--score: every row is calibrated on, so none is left to score; "
                    "choose some with --calibrate-where");
    }

    json_t *record = json_pack("{sosOsO}", "scores", scores, "left_out", dataset->left_out,
                               "assumed", dataset->assumed);
    if (is_format(job, "json")) {
        json_write(&job->out, record, 2);
        buffer_add_char(&job->out, '\n');
    } else {
        scores_write(&job->page, scores);
    }
    json_decref(record);
    return true;
}

static bool fit(struct predict_job *job, struct error *error)
{
    if (!read_source(job, "--fit", job->flags.fit, NULL, &job->subject, error))
        return false;

    selection samples = dataset_select(&job->subject.dataset, NULL);
    constants_file_write(&job->catalogue, &samples, &terminal_notices, &job->out);
    free(samples.items);
    return true;
}

static bool answer(struct predict_job *job, int *code, struct error *error)
{
    if (!job->flags.model || (!job->query.hardware && !job->query.order))
        return fail(error, EXIT_USAGE,
                    "name a --model and --hardware, as in `tokdyno predict --model Qwen2.5-32B "
                    "--hardware m3-ultra`; --list has the names, and a limit such as "
                    "--min-decode-tok-s 20 tries all hardware");

    struct summary *summary = query_answer(&job->catalogue, &job->query, error);
    bool good = true;

    if (!summary)
        return false;
    if (is_format(job, "csv"))
        export_whole_csv(sink_to_buffer(&job->out), summary->cells);
    else if (is_format(job, "json") || is_format(job, "html"))
        good = report_write(summary, &(struct report_request){job->flags.format}, &job->out, error);
    else
        prediction_write(&job->page, summary);
    *code = records_count(summary->cells) ? EXIT_DONE : EXIT_INVALID;
    summary_free(summary);
    return good;
}

static bool perform(struct predict_job *job, int *code, struct error *error)
{
    const struct predict_flags *flags = &job->flags;

    if (!!flags->list + !!flags->score + !!flags->fit > 1)
        return fail(error, EXIT_USAGE, "choose one of --list, --score and --fit");
    if (flags->out && store_is_store(flags->out))
        return fail(error, EXIT_USAGE, "--out %s is a run's record; choose another file",
                    flags->out);
    if (!catalogue_open(&job->catalogue, flags->catalogue, error) || !make_query(job, error) ||
        !read_measurements(job, error))
        return false;
    if (flags->list)
        predict_list(&job->catalogue, flags->list, is_format(job, "json"), &job->page);
    return flags->list || (flags->score ? score(job, error)
                           : flags->fit ? fit(job, error)
                                        : answer(job, code, error));
}

static void free_source(struct measured_source *source)
{
    dataset_free(&source->dataset);
    summary_free(source->summary);
}

static int run(struct arguments *arguments, struct error *error)
{
    struct predict_job job = {.lists = json_array()};
    int code = EXIT_DONE;

    arguments_bind(arguments, predict_options, &job.flags);
    job.flags.limits.min_slo_met_pct = NAN; /* no flag of its own */
    job.page = (struct page){&job.out, is_format(&job, "md") ? TABLE_MARKDOWN : TABLE_PLAIN,
                             job.flags.out ? SIZE_MAX : terminal_width(stdout)};

    bool done = perform(&job, &code, error) && terminal_deliver(&job.out, job.flags.out, error);
    if (done)
        *error = (struct error){0};
    free_source(&job.calibration);
    free_source(&job.subject);
    catalogue_free(&job.catalogue);
    json_decref(job.lists);
    buffer_free(&job.out);
    return done ? code : (int)error->code;
}

const struct command predict_command = {
    .name = "predict",
    .summary = "Predict speed, memory and power, or find what meets your limits",
    .usage = "--model MODEL --hardware NAME [FLAG...]",
    .examples =
        "  tokdyno predict --model Qwen2.5-32B --hardware m3-ultra --topology tp2,tp4\n"
        "  tokdyno predict --model model.gguf --hardware rtx-4090 --input-tokens 1k,8k,32k\n"
        "  tokdyno predict --model config.json --hardware mine --memory-gb 48 \\\n"
        "      --bandwidth-gb-s 864 --tflops 362 --engine vllm --calibrate results/run\n"
        "  tokdyno predict --model Llama-3.3-70B --hardware h200 --quant FP8 --rate 2 --slo "
        "ttft:500\n"
        "  tokdyno predict --model Qwen2.5-32B --min-decode-tok-s 30 --max-ttft-ms 2000\n"
        "  tokdyno predict --score results/run\n",
    .options = {predict_options, encoding_options},
    .main_options = "model|hardware|quant|topology|input_tokens|concurrency|rate",
    .run = run,
};
