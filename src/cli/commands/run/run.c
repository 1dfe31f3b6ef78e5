#include "cli/commands/run/run.h"

#include "base/os/interrupt.h"
#include "base/text/text.h"
#include "cli/command.h"
#include "cli/commands/common/folder_page.h"
#include "cli/commands/run/dry_run.h"
#include "cli/progress/progress.h"
#include "cli/terminal.h"
#include "report/report.h"
#include "study/study_load.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

struct run_flags {
    bool dry_run;
    const char *progress;
    struct run_request request;
};

static const struct option options[] = {
    {"dry_run", OPTION_BOOLEAN, offsetof(struct run_flags, dry_run), NULL,
     "check the study and print the plan, without using the network", .group = "This invocation"},
    {"again", OPTION_BOOLEAN, offsetof(struct run_flags, request.again), NULL,
     "move the folder's run to a dated folder beside it, and measure anew"},
    {"resume", OPTION_BOOLEAN, offsetof(struct run_flags, request.resume), NULL,
     "resume the folder's run even if it is finished, or its server has another address"},
    {"redo", OPTION_TEXTS, offsetof(struct run_flags, request.redo), "FIELD=VALUE",
     "run the matching cells again, valid or not; repeat it to narrow them"},
    {"progress", OPTION_TEXT, offsetof(struct run_flags, progress), PROGRESS_OPTION},
    {0},
};

static int show_plan(const struct study *study, const struct run_request *request,
                     struct error *error)
{
    struct buffer text = {0};
    struct plan_size size;
    json_t *notes = json_array(); /* said last, or the plan would scroll them away */
    bool shown =
        run_check(study, request->redo, &size, &(struct notices){json_keep_notice, notes}, error) &&
        dry_run_write(study, &size, &text, error) && terminal_deliver(&text, NULL, error);

    json_tell_notices(notes, &terminal_notices);
    json_decref(notes);
    buffer_free(&text);
    return shown ? EXIT_DONE : (int)error->code;
}

static void say_how_it_ended(const struct study *study, const struct run_request *request,
                             const struct run_result *result, bool done)
{
    struct buffer line = {0};
    const struct cell_tally *cells = &result->cells;

    buffer_printf(&line, "%zu valid cell%s", cells->valid, plural((long long)cells->valid));
    if (cells->invalid)
        buffer_printf(&line, ", %zu invalid", cells->invalid);
    for (enum status status = STATUS_OK; status < STATUS_OTHER; status++)
        if (cells->findings[status])
            buffer_printf(&line, ", %zu %s", cells->findings[status], status_name(status));
    if (cells->missing)
        buffer_printf(&line, ", %zu not yet run", cells->missing);
    if (cells->failed_redos)
        buffer_printf(&line, "; %zu redo%s failed, and the earlier attempt is kept",
                      cells->failed_redos, plural((long long)cells->failed_redos));
    buffer_printf(&line, "; saved in %s", study->is.out);
    if (result->is_capped)
        buffer_add_text(&line, ". A higher cap resumes it.");
    else if (cells->invalid > cells->wrong || cells->missing || cells->has_postponed || !done)
        buffer_printf(&line, ". The same command%s resumes it.",
                      request->again ? " without --again" : "");
    else if (cells->wrong)
        buffer_add_text(&line, ". Once the server is mended, add --redo flags=wrong_answers.");
    terminal_say("", line.data);
    buffer_free(&line);
}

/* The table is of the whole folder, so it says how much of that is not new. */
static void add_earlier_cells(struct buffer *out, const struct summary *summary, double began)
{
    const struct records *cells = summary->cells;
    size_t earlier = 0;
    double latest = 0;
    char date[32];

    FOR_EACH_RECORD (cell, cells) {
        double start = record_number(cell, FIELD_T_START);

        earlier += start < began;
        latest = start < began ? fmax(latest, start) : latest;
    }
    if (!earlier)
        return;
    strftime(date, sizeof date, "%Y-%m-%d %H:%M",
             localtime_r(&(time_t){(time_t)latest}, &(struct tm){0}));
    buffer_printf(out, "Resumed: %zu of %zu cell%s %s measured earlier, up to %s.\n", earlier,
                  records_count(cells), plural((long long)records_count(cells)),
                  earlier == 1 ? "was" : "were", date);
}

int run_and_report(const struct study *study, const struct run_request *request,
                   const char *progress_kind, struct error *error)
{
    struct report_request table = {"table", NULL, terminal_width(stdout)};
    double began = to_seconds(clock_wall());
    struct progress progress;
    struct run_result result;
    struct buffer report = {0};

    interrupt_catch_signals();
    progress_start(&progress, progress_kind, study->is.out);
    progress.hooks.minds_labels = true;

    struct predictor *predictor = predictor_open(study, &progress.hooks.notices);
    bool done = run_study(study, request, &progress.hooks, predictor, &result, error);

    predictor_close(predictor);
    progress_stop(&progress, done || result.was_finished ? NULL : error);
    if (done) {
        *error = (struct error){0};
        fputs(terminal_is_live(stdout) ? "\n" : "", stdout);
        add_earlier_cells(&report, result.summary, began);
        done = report_write(result.summary, &table, &report, error) &&
               terminal_deliver(&report, NULL, error);
    }
    if (result.summary)
        folder_page_write(study->is.out, result.summary);
    if (result.summary && (done || !result.was_finished))
        say_how_it_ended(study, request, &result, done);
    summary_free(result.summary);
    if (!done)
        return (int)error->code;
    return result.cells.invalid || result.cells.failed_redos || !result.cells.valid ? EXIT_INVALID
                                                                                    : EXIT_DONE;
}

static int run(struct arguments *arguments, struct error *error)
{
    const char *path = json_string_value(json_array_get(arguments->operands, 0));
    struct run_flags flags = {0};
    struct study study;

    if (path && (strstr(path, "://") || slice_starts(slice_of(path), "localhost:"))) {
        error_set(error, EXIT_USAGE,
                  "the argument is for a study file; give the server as --url URL");
        return EXIT_USAGE;
    }
    arguments_bind(arguments, options, &flags);
    if (flags.request.again && (flags.request.resume || flags.request.redo)) {
        error_set(error, EXIT_USAGE,
                  "--again starts a new run, so it cannot go with --%s; leave one out",
                  flags.request.resume ? "resume" : "redo");
        return EXIT_USAGE;
    }

    int code = !study_load(&study, path, arguments->flags, error) ? (int)error->code
               : flags.dry_run ? show_plan(&study, &flags.request, error)
                               : run_and_report(&study, &flags.request, flags.progress, error);
    study_free(&study);
    return code;
}

const struct command run_command = {
    .name = "run",
    .summary = "Measure a server. The same command resumes an unfinished run",
    .usage = "[STUDY.toml] [FLAG...]",
    .examples =
        "  tokdyno run --url http://localhost:8000 --preset quick\n"
        "  tokdyno run --url localhost:8000 --preset sweep --slo ttft:500,tpot:50\n"
        "  tokdyno run --url http://localhost:8000 --preset ladder --prompts sharegpt.json\n"
        "  tokdyno run --url http://localhost:8000 --rate 1,2,4 --input-tokens 1k --output-tokens "
        "128\n"
        "  tokdyno run --url http://localhost:8000 --search max-load --slo ttft:200,tpot:50\n"
        "  tokdyno run study.toml --dry-run\n"
        "  tokdyno run study.toml --again\n"
        "  tokdyno run study.toml --output-tokens 200 --concurrency 4 --power nvml:0\n",
    .options = {study_keys, options},
    .main_options = "base_url|preset|concurrency|rate|input_tokens|output_tokens|slo",
    .most_operands = 1,
    .run = run,
};
