#include "run/sweep.h"

#include "base/os/interrupt.h"
#include "record/verdict.h"
#include "run/provenance/cuts.h"
#include "run/spending/consent.h"
#include "server/quality/answer_check.h"

#include <stdlib.h>

static void note_loss(struct sweep *sweep)
{
    sweep->lost_server = true;
    if (sweep->idle_is_in_doubt)
        sweep->setup.instruments->idle_watts = NAN;
}

static bool check_server(struct sweep *sweep, struct fatal_load load, struct error *error)
{
    const struct cell_setup *setup = &sweep->setup;

    if (deployment_recover(setup->deployment, sweep->server, &setup->hooks->notices, error))
        return true;
    *sweep->queue->fatal = load;
    note_loss(sweep);
    return false;
}

static long long warming_level(const struct planned_cell *planned)
{
    return phase_is_scheduled(planned->phase) ? 1 : planned->concurrency;
}

/* Engines compile or capture something the first time that they see a batch of a new size. */
static bool warm_up(struct sweep *sweep, const struct planned_cell *planned, struct error *error)
{
    const struct cell_setup *setup = &sweep->setup;
    const struct study *study = sweep->queue->study;
    long long level = warming_level(planned);

    if (!consent_check(sweep->cap, setup, planned, error))
        return false;
    for (size_t i = 0; i < sweep->warmed.count; i++)
        if (sweep->warmed.items[i] == level)
            return true;
    if (!study->is.warmup || cuts_exclude(sweep->queue->cuts, study, planned, NULL, 0))
        return true;
    ARRAY_PUSH(sweep->warmed, level);
    announce_step(setup->hooks, "warming up");

    bool ran = deployment_exercise(setup->deployment, level, UNMEASURED_TOKENS, 0, error);
    deployment_close_connections(setup->deployment);
    return ran &&
           (!study->server.command || check_server(sweep, (struct fatal_load){true, level}, error));
}

static int by_warming_level(const void *first, const void *second)
{
    long long a = warming_level(first), b = warming_level(second);
    return (a > b) - (a < b);
}

/* From the lowest up, so that a crash shows the first level that is too much. */
static bool warm_up_all(struct sweep *sweep, struct error *error)
{
    const plan *pending = &sweep->queue->pending;
    plan safe = {0};
    bool good = true;

    for (size_t i = sweep->done; i < pending->count; i++)
        if (!cell_queue_is_risky(sweep->queue, &pending->items[i]) &&
            !pending->items[i].phase->is.until_saturated) /* it may never come to them */
            ARRAY_PUSH(safe, pending->items[i]);
    if (safe.count)
        qsort(safe.items, safe.count, sizeof *safe.items, by_warming_level);
    for (size_t i = 0; good && i < safe.count; i++)
        good = warm_up(sweep, &safe.items[i], error);
    free(safe.items);
    return good;
}

static bool take_references(struct sweep *sweep, struct error *error)
{
    if (!answer_check_prepare(sweep->setup.deployment, error))
        return false;
    recorder_note_reference(sweep->setup.recorder);
    return true;
}

static bool calibrate(struct sweep *sweep, struct error *error)
{
    sweep->idle_is_in_doubt = isnan(sweep->setup.instruments->idle_watts);
    return instruments_calibrate(sweep->setup.instruments, error);
}

static bool run_or_skip(struct sweep *sweep, const struct planned_cell *planned,
                        struct record *cell, struct error *error)
{
    struct planned_cell previous = *planned;
    char reason[SKIP_REASON_SIZE];

    if (cell_queue_skips(sweep->queue, planned, reason))
        return recorder_save_unmeasured(sweep->setup.recorder, cell, STATUS_SKIPPED, reason, error);
    previous.repeat--;
    return cap_check_cell(sweep->cap, attempts_find(sweep->queue->attempts, &previous), error) &&
           cell_run(&sweep->setup, planned, cell, error);
}

/* A cell that the server's loss cut short has not had its turn. */
static bool settle(struct sweep *sweep, const struct planned_cell *planned,
                   const struct record *cell, struct error *error)
{
    attempts_add(sweep->queue->attempts, cell, true);
    if (!folder_refresh(sweep->setup.recorder->folder, error))
        return false;
    if (record_integer(cell, FIELD_GENERATED_TOKENS) || record_integer(cell, FIELD_N_ITEMS))
        sweep->idle_is_in_doubt = false;
    if (record_integer(cell, FIELD_N_ERRORS) && record_status(cell) != STATUS_REFUSED)
        check_server(sweep,
                     (struct fatal_load){true, planned->concurrency, planned->input_tokens,
                                         planned->output_tokens, planned->rate},
                     error);
    if (sweep->lost_server && !record_bool(cell, FIELD_VALID))
        attempts_add(sweep->queue->attempts, cell, false);
    return !sweep->lost_server;
}

static bool run_next(struct sweep *sweep, struct error *error)
{
    const struct cell_setup *setup = &sweep->setup;
    const struct progress_hooks *hooks = setup->hooks;
    struct cell_queue *queue = sweep->queue;
    const struct planned_cell *planned = &queue->pending.items[sweep->done];
    struct record *cell = plan_cell_record(planned);
    size_t left = queue->pending.count - sweep->done++;
    nanos began = clock_now();

    if (hooks->cell_began)
        hooks->cell_began(hooks->notices.context, cell,
                          time_estimate_seconds(&sweep->estimate, setup, planned, 1),
                          queue->study->is.search
                              ? NAN
                              : time_estimate_seconds(&sweep->estimate, setup, planned, left));

    bool ran = run_or_skip(sweep, planned, cell, error);
    if (ran && sweep->share_ends)
        interrupt_set_deadline(sweep->share_ends);
    if (ran && hooks->cell_ended)
        hooks->cell_ended(hooks->notices.context, cell);
    if (ran)
        time_estimate_learn(&sweep->estimate, cell, to_seconds(clock_now() - began));
    *queue->room -= ran;
    ran = ran && settle(sweep, planned, cell, error);
    record_unref(cell);
    return ran;
}

/* Whatever answers after that is not the server that was started, or not all of it. */
static bool check_process(struct sweep *sweep, struct error *error)
{
    struct ending ending = sweep->server ? launch_ending(sweep->server) : (struct ending){0};

    if (!ending.exit_code && !ending.signal)
        return true;
    note_loss(sweep);
    return fail(error, EXIT_ENVIRONMENT, "the server's command has ended");
}

/* A search, or the server's slots, can add cells whose connections the study's check did not see.
 */
static bool run_pending(struct sweep *sweep, struct error *error)
{
    const plan *pending = &sweep->queue->pending;
    long long highest = 0;

    for (size_t i = sweep->done; i < pending->count; i++)
        highest = later(highest, pending->items[i].concurrency);
    if (!study_check_connections(sweep->queue->study, highest, error) ||
        !warm_up_all(sweep, error) ||
        (pending->count && !sweep->done && !calibrate(sweep, error)) ||
        (sweep->done < pending->count && !pending->items[0].skips_answers &&
         !take_references(sweep, error)))
        return false;
    while (sweep->done < pending->count) {
        if (attempts_show_saturation(sweep->queue->attempts, &pending->items[sweep->done])) {
            notify(&sweep->setup.hooks->notices,
                   "throughput has stopped growing, so the higher concurrencies are left out");
            sweep->done++;
        } else if (!check_process(sweep, error) ||
                   !warm_up(sweep, &pending->items[sweep->done], error) ||
                   !run_next(sweep, error)) {
            return false;
        }
    }
    return true;
}

static bool was_disturbed(const struct record *cell)
{
    return record_has_flag(cell, FLAG_CLIENT_BOUND) || record_has_flag(cell, FLAG_FOREIGN_LOAD) ||
           (record_has_flag(cell, FLAG_READ_LATE) && record_known(cell, FIELD_SLO) &&
            !record_known(cell, FIELD_SLO_MET_PCT));
}

/* One hiccup must not pass for the server's limit, so that cell runs once more. */
static bool search(struct sweep *sweep, struct error *error)
{
    struct cell_queue *queue = sweep->queue;
    struct planned_cell next;

    for (bool is_again = false; *queue->room;) {
        const struct planned_cell *last =
            sweep->done ? &queue->pending.items[sweep->done - 1] : NULL;

        is_again = !is_again && last && was_disturbed(attempts_find(queue->attempts, last));
        if (is_again)
            next = *last;
        else if (cell_queue_next_of_search(queue, &next))
            ARRAY_PUSH(queue->planned, next);
        else
            break;
        ARRAY_PUSH(queue->pending, next);
        if (!run_pending(sweep, error))
            return false;
    }
    return true;
}

bool sweep_run(struct sweep *sweep, struct error *error)
{
    const struct progress_hooks *hooks = sweep->setup.hooks;
    struct cell_queue *queue = sweep->queue;
    bool searches = queue->study->is.search != NULL;
    size_t kept = cell_queue_fill(queue);

    deployment_resume_logs(sweep->setup.deployment, attempts_cells(queue->attempts));
    FOR_EACH_RECORD (cell, attempts_cells(queue->attempts))
        time_estimate_learn(&sweep->estimate, cell, NAN);
    for (size_t i = 0; i < queue->pending.count; i++) {
        const struct record *cell = attempts_find(queue->attempts, &queue->pending.items[i]);

        if (cell)
            attempts_doubt(queue->attempts, cell);
    }
    if (hooks->began)
        hooks->began(hooks->notices.context, sweep->setup.recorder->variant,
                     searches ? RUN_SEARCHES : queue->pending.count, kept);
    if (queue->pending.count)
        plan_prediction_announce(sweep->setup.prediction, &queue->pending, &hooks->notices,
                                 sweep->has_said_why);

    bool ran = run_pending(sweep, error) && (!searches || search(sweep, error));
    free(sweep->warmed.items);
    free(sweep->estimate.settings.items);
    return ran;
}
