#include "cli/run.h"

#include "base/interrupt.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "report/report.h"
#include "report/table.h"
#include "run/variant.h"

#include <math.h>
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

static void add_settings(const struct study *study, struct buffer *out)
{
    json_t *shown = variant_public_study(study), *value = NULL;
    struct table table = {.columns = 2, .left_columns = 2};
    const char *key = NULL;

    json_object_foreach(shown, key, value)
    {
        struct buffer text = {0};

        json_write_plain(&text, value);
        if (text.length) {
            table_add(&table, "%s", key);
            table_add(&table, "%s", text.data);
        }
        buffer_free(&text);
    }
    buffer_add_text(out, "Study\n");
    table_write(&table, TABLE_PLAIN, SIZE_MAX, out);
    table_free(&table);
    json_decref(shown);
}

static void add_cells(const struct study *study, const plan *cells, struct buffer *out)
{
    static const char *const headings[] = {"cell", "repeat", "output_tokens", "concurrency",
                                           "idle_gap_s"};
    struct table table = {.columns = COUNT_OF(headings) - !study->is.idle_gap_s};
    double seconds = 0, tokens = 0;

    for (size_t i = 0; i < table.columns; i++)
        table_add(&table, "%s", headings[i]);
    for (size_t i = 0; i < cells->count; i++) {
        const struct planned_cell *cell = &cells->items[i];
        double requests = (double)plan_cell_requests(study, cell);
        double window = isnan(study->is.duration_s) ? study->is.min_window_s : study->is.duration_s;

        table_add(&table, "%zu", i + 1);
        table_add(&table, "%lld", cell->repeat);
        table_add(&table, "%lld", cell->output_tokens);
        table_add(&table, "%lld", cell->concurrency);
        if (study->is.idle_gap_s)
            table_add(&table, "%g", cell->idle_gap_s);
        seconds += fmax(requests > 0 ? 0 : window, cell->idle_gap_s);
        tokens += (double)cell->output_tokens * fmax(requests, (double)cell->concurrency);
    }
    buffer_add_text(out, "\nPlan\n");
    table_write(&table, TABLE_PLAIN, SIZE_MAX, out);
    table_free(&table);
    buffer_printf(out, "\n%zu cell%s: at least %.0f tokens and ", cells->count,
                  plural((long long)cells->count), tokens);
    text_add_duration(out, seconds);
    buffer_add_text(out, ".\n");
}

static int show_plan(const struct study *study, const json_t *redo, struct error *error)
{
    struct buffer text = {0};
    plan cells = {0};
    bool good = run_check(study, redo, &cells, error);

    if (good) {
        add_settings(study, &text);
        add_cells(study, &cells, &text);
    }
    free(cells.items);
    return good && terminal_deliver(&text, NULL, error) ? EXIT_DONE : (int)error->code;
}

static void say_how_it_ended(const struct study *study, const struct run_result *result, bool done)
{
    struct buffer line = {0};

    buffer_printf(&line, "%zu valid cell%s", result->valid, plural((long long)result->valid));
    if (result->invalid)
        buffer_printf(&line, ", %zu invalid", result->invalid);
    if (result->findings)
        buffer_printf(&line, ", %zu refused", result->findings);
    if (result->missing)
        buffer_printf(&line, ", %zu not yet run", result->missing);
    buffer_printf(&line, "; saved in %s", study->is.out);
    if (result->invalid || result->missing || !done)
        buffer_add_text(&line, ". The same command goes on from here.");
    terminal_say("", line.data);
    buffer_free(&line);
}

int run_and_report(const struct study *study, const json_t *redo, struct error *error)
{
    struct report_request request = {"table", NULL, terminal_width(stdout)};
    struct progress progress;
    struct run_result result;
    struct buffer report = {0};

    interrupt_catch_signals();
    progress_start(&progress);

    bool done = run_study(study, redo, &progress.observer, &result, error);
    progress_stop(&progress);
    if (done) {
        *error = (struct error){0};
        fputs(terminal_is_live(stdout) ? "\n" : "", stdout);
        done = report_write(result.summary, &request, &report, error) &&
               terminal_deliver(&report, NULL, error);
    }
    if (result.summary)
        say_how_it_ended(study, &result, done);
    json_decref(result.summary);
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
    .examples = "  tokdyno run --url http://localhost:8000 --preset quick\n"
                "  tokdyno run study.toml --dry-run\n"
                "  tokdyno run study.toml --output-tokens 200 --concurrency 4 --power nvml:0\n",
    .options = {study_keys, options},
    .most_operands = 1,
    .run = run,
};
