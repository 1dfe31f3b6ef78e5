#include "cli/run.h"

#include "base/interrupt.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/dry_run.h"
#include "cli/folder_page.h"
#include "cli/predictor.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "report/report.h"

#include <stdlib.h>

struct flags {
    bool dry_run;
    const json_t *redo;
};

static const struct option options[] = {
    {"dry_run", OPTION_BOOLEAN, offsetof(struct flags, dry_run), NULL,
     "check the study and print the plan, without using the network", .group = "This invocation"},
    {"redo", OPTION_TEXTS, offsetof(struct flags, redo), "FIELD=VALUE",
     "run the matching cells again, valid or not; repeat it to narrow them"},
    {0},
};

static int show_plan(const struct study *study, const json_t *redo, struct error *error)
{
    struct buffer text = {0};
    struct run_predictor predictor = {0};
    json_t *notes = json_array(); /* said last, or the plan would scroll them away */
    bool shown =
        run_check(study, redo, &(struct notices){json_keep_notice, notes}, error) &&
        dry_run_write(study, predictor_open(&predictor, study, &terminal_notices), &text, error) &&
        terminal_deliver(&text, NULL, error);

    json_tell_notices(notes, &terminal_notices);
    json_decref(notes);
    predictor_close(&predictor);
    buffer_free(&text);
    return shown ? EXIT_DONE : (int)error->code;
}

static void say_how_it_ended(const struct study *study, const struct run_result *result, bool done)
{
    struct buffer line = {0};
    const char *status = NULL;
    json_t *count = NULL;

    buffer_printf(&line, "%zu valid cell%s", result->valid, plural((long long)result->valid));
    if (result->invalid)
        buffer_printf(&line, ", %zu invalid", result->invalid);
    json_object_foreach(result->findings, status, count)
    {
        buffer_printf(&line, ", %lld %s", (long long)json_integer_value(count), status);
    }
    if (result->missing)
        buffer_printf(&line, ", %zu not yet run", result->missing);
    buffer_printf(&line, "; saved in %s", study->is.out);
    if (result->invalid || result->missing || result->has_postponed || !done)
        buffer_add_text(&line, ". The same command goes on from here.");
    terminal_say("", line.data);
    buffer_free(&line);
}

int run_and_report(const struct study *study, const json_t *redo, struct error *error)
{
    struct report_request request = {"table", NULL, terminal_width(stdout)};
    struct progress progress;
    struct run_predictor predictor;
    struct run_result result;
    struct buffer report = {0};

    interrupt_catch_signals();
    progress_start(&progress);
    progress.observer.minds_labels = true;

    bool done =
        run_study(study, redo, &progress.observer,
                  predictor_open(&predictor, study, &progress.observer.notices), &result, error);
    predictor_close(&predictor);
    progress_stop(&progress);
    if (done) {
        *error = (struct error){0};
        fputs(terminal_is_live(stdout) ? "\n" : "", stdout);
        done = report_write(result.summary, &request, &report, error) &&
               terminal_deliver(&report, NULL, error);
    }
    if (result.summary) {
        folder_page_write(study->is.out, result.summary);
        say_how_it_ended(study, &result, done);
    }
    run_result_free(&result);
    if (!done)
        return (int)error->code;
    return result.invalid || !result.valid ? EXIT_INVALID : EXIT_DONE;
}

static int run(struct arguments *arguments, struct error *error)
{
    const char *path = json_string_value(json_array_get(arguments->operands, 0));
    struct flags flags;
    struct study study;

    if (path && strstr(path, "://")) {
        error_set(error, EXIT_USAGE,
                  "the argument is for a study file; give the server as --url URL");
        return EXIT_USAGE;
    }
    arguments_bind(arguments, options, &flags);

    int code = !study_load(&study, path, arguments->flags, error)
                   ? (int)error->code
                   : (flags.dry_run ? show_plan : run_and_report)(&study, flags.redo, error);
    study_free(&study);
    return code;
}

const struct command run_command = {
    .name = "run",
    .summary = "Measure a server. The same command again goes on where it stopped",
    .usage = "[STUDY.toml] [FLAG...]",
    .examples =
        "  tokdyno run --url http://localhost:8000 --preset quick\n"
        "  tokdyno run --url http://localhost:8000 --preset ladder --prompts sharegpt.json\n"
        "  tokdyno run --url http://localhost:8000 --rate 1,2,4 --input-tokens 1k --output-tokens "
        "128\n"
        "  tokdyno run --url http://localhost:8000 --search max-load --slo ttft:200,tpot:50\n"
        "  tokdyno run study.toml --dry-run\n"
        "  tokdyno run study.toml --output-tokens 200 --concurrency 4 --power nvml:0\n",
    .options = {study_keys, options},
    .most_operands = 1,
    .run = run,
};
