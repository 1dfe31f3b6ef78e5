#include "run/sweep.h"

#include "base/host.h"
#include "results/record.h"
#include "results/search.h"
#include "results/verdict.h"
#include "run/cell.h"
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
    ledger_free(&sweep->ledger);
    free(sweep->planned.items);
    free(sweep->pending.items);
    free(sweep->warmed.items);
    free(sweep->forecast.settings.items);
}

static bool is_to_redo(const json_t *cell, const json_t *filters)
{
    for (size_t i = 0; i < json_array_size(filters); i++)
        if (!record_matches(cell, json_string_value(json_array_get(filters, i))))
            return false;
    return json_array_size(filters) > 0;
}

static bool was_skipped(const json_t *cell)
{
    return !strcmp(json_get_text_or(cell, "status", ""), "skipped");
}

static bool stays(const struct sweep *sweep, const json_t *cell)
{
    return !is_to_redo(cell, sweep->redo) &&
           (json_get_bool(cell, "valid") || verdict_is_finding(cell));
}

static bool has_room(const struct sweep *sweep)
{
    long long most = sweep->bench->study->is.max_cells;
    return !most || sweep->pending.count < (size_t)most;
}

/* Cells that have never run come before retries, so that --max-cells always gets further. Returns
 * the number that stay. */
static size_t choose_pending(struct sweep *sweep)
{
    size_t redone = 0, kept = 0;

    for (int retries = 0; retries <= 1; retries++) {
        for (size_t i = 0; i < sweep->planned.count; i++) {
            const struct planned_cell *planned = &sweep->planned.items[i];
            const json_t *cell = ledger_find(&sweep->ledger, planned);

            if ((cell != NULL) != retries)
                continue;
            redone += cell && is_to_redo(cell, sweep->redo);
            /* A skipped cell stays only as long as its cause does. */
            if (cell &&
                stays(sweep, was_skipped(cell) ? ledger_obstacle(&sweep->ledger, planned) : cell)) {
                kept++;
            } else if (has_room(sweep)) {
                ARRAY_PUSH(sweep->pending, *planned);
                if (cell)
                    ledger_doubt(&sweep->ledger, cell);
            }
        }
    }
    if (json_array_size(sweep->redo) && !redone)
        notify(&sweep->bench->observer->notices, "--redo matches no stored cell of this study");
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
    if (!bench->study->is.warmup)
        return true;
    ARRAY_PUSH(sweep->warmed, level);
    bench_announce(bench, "warming up");

    bool ran = bench_exercise(bench, level, UNMEASURED_TOKENS, 0, error);
    client_close_lanes(bench->target.client);
    return ran;
}

static bool skip(struct sweep *sweep, const struct planned_cell *planned, json_t *cell,
                 const json_t *obstacle, struct error *error)
{
    const json_t *earlier_attempt = ledger_find(&sweep->ledger, planned);
    char reason[128];

    if (was_skipped(earlier_attempt)) {
        json_object_update(cell, (json_t *)earlier_attempt);
        return true;
    }
    snprintf(reason, sizeof reason, "the server %s a shorter prompt, of %lld tokens",
             verdict_is_finding(obstacle) ? "refused" : "cut",
             json_get_integer(obstacle, "input_tokens"));
    return cell_pass_over(sweep->bench, cell, "skipped", reason, error);
}

static bool run_next(struct sweep *sweep, struct error *error)
{
    struct bench *bench = sweep->bench;
    const struct run_observer *observer = bench->observer;
    const struct planned_cell *planned = &sweep->pending.items[sweep->done];
    const json_t *obstacle = ledger_obstacle(&sweep->ledger, planned);
    json_t *cell = plan_cell_record(planned);
    size_t left = sweep->pending.count - sweep->done++;
    nanos began = clock_now();

    if (observer->cell_began)
        observer->cell_began(
            observer->notices.context, cell, forecast_cells(&sweep->forecast, bench, planned, 1),
            bench->study->is.search ? NAN : forecast_cells(&sweep->forecast, bench, planned, left));

    bool ran = obstacle ? skip(sweep, planned, cell, obstacle, error)
                        : cell_run(bench, planned, cell, error);
    bool failed = json_get_integer(cell, "n_errors") &&
                  strcmp(json_get_text_or(cell, "status", ""), "refused") != 0;
    if (ran && observer->cell_ended)
        observer->cell_ended(observer->notices.context, cell);
    if (ran) {
        forecast_learn(&sweep->forecast, cell, to_seconds(clock_now() - began));
        ledger_note(&sweep->ledger, cell);
    }
    json_decref(cell);
    return ran && folder_refresh(&bench->folder, error) &&
           (!failed || probe_recovery(&bench->target, &bench->probe, &observer->notices, error));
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

/* The plan of a search is the cells that it has run so far. */
static void recall_search(struct sweep *sweep, struct planned_cell first)
{
    const char *axis = search_axis(sweep->bench->study->values);
    json_t *stored = ledger_cells(&sweep->ledger);
    json_t *cells = search_cells(sweep->bench->study->values, stored);

    json_decref(stored);
    sweep->planned.count = 0;
    for (size_t i = 0; i < json_array_size(cells); i++) {
        const json_t *cell = json_array_get(cells, i);

        ARRAY_PUSH(sweep->planned, plan_cell_at(first, json_get_number(cell, axis),
                                                json_get_integer(cell, "repeat")));
    }
    json_decref(cells);
}

static bool was_client_bound(const struct sweep *sweep, const struct planned_cell *planned)
{
    return json_list_has(json_object_get(ledger_find(&sweep->ledger, planned), "flags"),
                         verdicts[FLAG_CLIENT_BOUND].name);
}

static bool search(struct sweep *sweep, struct planned_cell first, struct error *error)
{
    for (;;) {
        json_t *cells = ledger_cells(&sweep->ledger);
        struct search_step step;
        bool has_next = search_next(sweep->bench->study->values, cells, &step);

        json_decref(cells);
        if (!has_next)
            return true;

        struct planned_cell next = plan_cell_at(first, step.load, step.repeat);
        ARRAY_PUSH(sweep->planned, next);
        /* One hiccup of the client's must not pass for the server's limit. */
        for (int tries = 0; !tries || (tries < 2 && was_client_bound(sweep, &next)); tries++) {
            if (!has_room(sweep))
                return true;
            ARRAY_PUSH(sweep->pending, next);
            if (!run_pending(sweep, error))
                return false;
        }
    }
}

bool sweep_run(struct sweep *sweep, struct error *error)
{
    const struct run_observer *observer = sweep->bench->observer;
    struct planned_cell first = sweep->planned.items[0];
    bool searches = sweep->bench->study->is.search != NULL;

    if (searches)
        recall_search(sweep, first);

    size_t kept = choose_pending(sweep);
    if (observer->began)
        observer->began(observer->notices.context, sweep->bench->variant,
                        searches ? RUN_SEARCHES : sweep->pending.count, kept);
    return run_pending(sweep, error) && (!searches || search(sweep, first, error));
}
