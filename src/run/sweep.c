#include "run/sweep.h"

#include "base/host.h"
#include "results/record.h"
#include "results/search.h"
#include "results/verdict.h"
#include "run/cell.h"
#include "run/cuts.h"
#include "run/metering.h"

#include <math.h>
#include <stdlib.h>

enum { FILES_BESIDE_CONNECTIONS = 32 };

bool sweep_check_connections(long long concurrency, struct error *error)
{
    long long limit = host_raise_file_limit();

    return concurrency + FILES_BESIDE_CONNECTIONS <= limit ||
           fail(
               error, EXIT_ENVIRONMENT,
               "concurrency %lld needs more open files than this process's limit of %lld; raise it "
               "(ulimit -Hn), or lower concurrency",
               concurrency, limit);
}

void sweep_free(struct sweep *sweep)
{
    free(sweep->planned.items);
    free(sweep->pending.items);
    free(sweep->warmed.items);
    free(sweep->forecast.settings.items);
}

static bool stays(const struct sweep *sweep, const json_t *cell)
{
    bool is_to_redo = json_array_size(sweep->redo) && record_matches_all(cell, sweep->redo);

    return cell && (ledger_is_settled(sweep->ledger, cell) ||
                    (!is_to_redo && (json_get_bool(cell, "valid") || verdict_is_finding(cell))));
}

static bool was_skipped(const json_t *cell)
{
    return !strcmp(json_get_text_or(cell, "status", ""), "skipped");
}

/* A skipped cell stays only as long as its cause does. */
bool sweep_owes_cell(const struct sweep *sweep, const struct planned_cell *planned)
{
    const json_t *cell = ledger_find(sweep->ledger, planned);

    if (!was_skipped(cell) || ledger_is_settled(sweep->ledger, cell))
        return !stays(sweep, cell);
    return !cuts_exclude(sweep->cuts, planned, NULL, 0) &&
           !stays(sweep, ledger_obstacle(sweep->ledger, planned));
}

static bool is_of_launch(const struct sweep *sweep, const struct planned_cell *planned)
{
    const struct settings *is = &sweep->bench->study->is;
    return (is->search ? 0 : planned->repeat % is->launches) == sweep->launch;
}

/* Cells that have never run come before retries, so that --max-cells always gets further. Returns
 * the number that stay. */
static size_t choose_pending(struct sweep *sweep)
{
    size_t kept = 0;

    sweep->pending.count = 0;
    for (int retries = 0; retries <= 1; retries++) {
        for (size_t i = 0; i < sweep->planned.count; i++) {
            const struct planned_cell *planned = &sweep->planned.items[i];
            const json_t *cell = ledger_find(sweep->ledger, planned);
            bool is_retry = cell && (!was_skipped(cell) || ledger_obstacle(sweep->ledger, planned));

            if (is_retry != retries || !is_of_launch(sweep, planned))
                continue;
            if (!sweep_owes_cell(sweep, planned))
                kept++;
            else if (sweep->pending.count < *sweep->room)
                ARRAY_PUSH(sweep->pending, *planned);
        }
    }
    return kept;
}

/* Engines compile or capture something the first time that they see a batch of a new size. */
static bool warm_up(struct sweep *sweep, const struct planned_cell *planned, struct error *error)
{
    struct bench *bench = sweep->bench;
    long long level = phase_is_scheduled(planned->phase) ? 1 : planned->concurrency;

    for (size_t i = 0; i < sweep->warmed.count; i++)
        if (sweep->warmed.items[i] == level)
            return true;
    if (!bench->study->is.warmup || cuts_exclude(sweep->cuts, planned, NULL, 0))
        return true;
    ARRAY_PUSH(sweep->warmed, level);
    bench_announce(bench, "warming up");

    bool ran = bench_exercise(bench, level, UNMEASURED_TOKENS, 0, error);
    client_close_lanes(bench->target.client);
    return ran;
}

static bool run_or_skip(struct sweep *sweep, const struct planned_cell *planned, json_t *cell,
                        struct error *error)
{
    const json_t *obstacle = ledger_obstacle(sweep->ledger, planned);
    char reason[160];

    if (obstacle)
        snprintf(reason, sizeof reason, "the server %s a shorter prompt, of %lld tokens",
                 verdict_is_finding(obstacle) ? "refused" : "cut",
                 json_get_integer(obstacle, "input_tokens"));
    else if (!cuts_exclude(sweep->cuts, planned, reason, sizeof reason))
        return cell_run(sweep->bench, planned, cell, error);
    return cell_pass_over(sweep->bench, cell, "skipped", reason, error);
}

/* A cell that the server's loss cut short has not had its turn. */
static bool settle(struct sweep *sweep, json_t *cell, struct error *error)
{
    struct bench *bench = sweep->bench;
    bool failed = json_get_integer(cell, "n_errors") &&
                  strcmp(json_get_text_or(cell, "status", ""), "refused") != 0;

    ledger_note(sweep->ledger, cell);
    if (!folder_refresh(bench->folder, error))
        return false;
    sweep->lost_server = failed && !probe_recovery(&bench->target, &bench->probe, sweep->server,
                                                   &bench->observer->notices, error);
    if (sweep->lost_server && !json_get_bool(cell, "valid"))
        ledger_recall(sweep->ledger, cell);
    return !sweep->lost_server;
}

static bool run_next(struct sweep *sweep, struct error *error)
{
    struct bench *bench = sweep->bench;
    const struct run_observer *observer = bench->observer;
    const struct planned_cell *planned = &sweep->pending.items[sweep->done];
    json_t *cell = plan_cell_record(planned);
    size_t left = sweep->pending.count - sweep->done++;
    nanos began = clock_now();

    if (observer->cell_began)
        observer->cell_began(
            observer->notices.context, cell, forecast_cells(&sweep->forecast, bench, planned, 1),
            bench->study->is.search ? NAN : forecast_cells(&sweep->forecast, bench, planned, left));

    bool ran = run_or_skip(sweep, planned, cell, error);
    if (ran && observer->cell_ended)
        observer->cell_ended(observer->notices.context, cell);
    if (ran)
        forecast_learn(&sweep->forecast, cell, to_seconds(clock_now() - began));
    *sweep->room -= ran;
    ran = ran && settle(sweep, cell, error);
    json_decref(cell);
    return ran;
}

static bool run_pending(struct sweep *sweep, struct error *error)
{
    for (size_t i = sweep->done; i < sweep->pending.count; i++)
        if (!sweep_check_connections(sweep->pending.items[i].concurrency, error) ||
            !warm_up(sweep, &sweep->pending.items[i], error))
            return false;
    if (sweep->done < sweep->pending.count && !sweep->done &&
        !metering_measure_idle(sweep->bench, error))
        return false;
    while (sweep->done < sweep->pending.count)
        if (!run_next(sweep, error))
            return false;
    return true;
}

/* The plan of a search is the cells that it has run so far, or else its first. */
static void recall_search(struct sweep *sweep)
{
    const char *axis = search_axis(sweep->bench->study->values);
    struct planned_cell first = sweep->planned.items[0];
    json_t *stored = ledger_cells(sweep->ledger),
           *cells = search_cells(sweep->bench->study->values, stored);

    json_decref(stored);
    sweep->planned.count = !json_array_size(cells);
    for (size_t i = 0; i < json_array_size(cells); i++) {
        const json_t *cell = json_array_get(cells, i);

        ARRAY_PUSH(sweep->planned, plan_cell_at(first, json_get_number(cell, axis),
                                                json_get_integer(cell, "repeat")));
    }
    json_decref(cells);
}

static bool next_of_search(const struct sweep *sweep, struct planned_cell *next)
{
    const struct study *study = sweep->bench->study;
    struct search_step step;

    if (!study->is.search || sweep->launch)
        return false;

    json_t *cells = ledger_cells(sweep->ledger);
    bool has_next = search_next(study->values, cells, &step);
    json_decref(cells);
    if (has_next)
        *next = plan_cell_at(sweep->planned.items[0], step.load, step.repeat);
    return has_next;
}

static bool was_client_bound(const struct sweep *sweep, const struct planned_cell *planned)
{
    return json_list_has(json_object_get(ledger_find(sweep->ledger, planned), "flags"),
                         verdicts[FLAG_CLIENT_BOUND].name);
}

/* One hiccup of the client's must not pass for the server's limit, so that cell runs once more. */
static bool search(struct sweep *sweep, struct error *error)
{
    struct planned_cell next;

    for (bool is_again = false; *sweep->room;) {
        const struct planned_cell *last =
            sweep->done ? &sweep->pending.items[sweep->done - 1] : NULL;

        is_again = !is_again && last && was_client_bound(sweep, last);
        if (is_again)
            next = *last;
        else if (next_of_search(sweep, &next))
            ARRAY_PUSH(sweep->planned, next);
        else
            break;
        ARRAY_PUSH(sweep->pending, next);
        if (!run_pending(sweep, error))
            return false;
    }
    return true;
}

bool sweep_owes(struct sweep *sweep)
{
    if (sweep->bench->study->is.search)
        recall_search(sweep);
    choose_pending(sweep);
    return sweep->pending.count || next_of_search(sweep, &(struct planned_cell){0});
}

bool sweep_run(struct sweep *sweep, struct error *error)
{
    const struct run_observer *observer = sweep->bench->observer;
    bool searches = sweep->bench->study->is.search != NULL;
    json_t *cells = ledger_cells(sweep->ledger);

    for (size_t i = 0; i < json_array_size(cells); i++)
        forecast_learn(&sweep->forecast, json_array_get(cells, i), NAN);
    json_decref(cells);
    if (searches)
        recall_search(sweep);

    size_t kept = choose_pending(sweep);
    for (size_t i = 0; i < sweep->pending.count; i++)
        if (ledger_find(sweep->ledger, &sweep->pending.items[i]))
            ledger_doubt(sweep->ledger, ledger_find(sweep->ledger, &sweep->pending.items[i]));
    if (observer->began)
        observer->began(observer->notices.context, sweep->bench->variant,
                        searches ? RUN_SEARCHES : sweep->pending.count, kept);
    return run_pending(sweep, error) && (!searches || search(sweep, error));
}
