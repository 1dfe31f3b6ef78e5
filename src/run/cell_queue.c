#include "run/cell_queue.h"

#include "record/cell.h"
#include "results/analysis/search.h"
#include "results/analysis/search_trials.h"
#include "run/provenance/cuts.h"

#include <stdio.h>
#include <stdlib.h>

void cell_queue_free(struct cell_queue *queue)
{
    free(queue->planned.items);
    free(queue->pending.items);
}

/* A fault that strikes now and then would be gone after enough tries, and its finding with it. */
static bool is_final(const struct record *cell)
{
    return record_bool(cell, FIELD_VALID) || verdict_is_finding(cell) ||
           record_has_flag(cell, FLAG_WRONG_ANSWERS);
}

static bool stays(const struct cell_queue *queue, const struct record *cell)
{
    bool is_to_redo = json_array_size(queue->redo) && record_matches_all(cell, queue->redo);

    return cell && (attempts_is_settled(queue->attempts, cell) || (!is_to_redo && is_final(cell)));
}

bool cell_queue_skips(const struct cell_queue *queue, const struct planned_cell *planned,
                      char reason[SKIP_REASON_SIZE])
{
    const struct record *obstacle = attempts_obstacle(queue->attempts, planned);
    const struct reply_lengths *lengths = queue->lengths;

    if (obstacle)
        snprintf(reason, SKIP_REASON_SIZE, "the server %s a shorter prompt, of %lld tokens",
                 verdict_is_finding(obstacle) ? "refused" : "cut",
                 record_integer(obstacle, FIELD_INPUT_TOKENS));
    /* A cell whose lengths come from a file has no output_tokens. */
    else if (lengths->are_natural &&
             (!planned->output_tokens || planned->output_tokens > lengths->longest))
        snprintf(reason, SKIP_REASON_SIZE,
                 "the server ignores ignore_eos, and its replies ended within %lld tokens; accept "
                 "natural lengths with --no-ignore-eos",
                 (long long)lengths->longest);
    else
        return cuts_exclude(queue->cuts, queue->study, planned, reason, SKIP_REASON_SIZE);
    return true;
}

/* A skipped cell stays only if skipping it again would store the same record. */
bool cell_queue_owes_cell(const struct cell_queue *queue, const struct planned_cell *planned)
{
    const struct record *cell = attempts_find(queue->attempts, planned);

    if (attempts_show_saturation(queue->attempts, planned))
        return false;
    if (record_status(cell) != STATUS_SKIPPED || attempts_is_settled(queue->attempts, cell))
        return !stays(queue, cell);

    const struct record *obstacle = attempts_obstacle(queue->attempts, planned);
    char reason[SKIP_REASON_SIZE];

    if (obstacle)
        return !stays(queue, obstacle);
    return !cell_queue_skips(queue, planned, reason) ||
           strcmp(reason, record_text_or(cell, FIELD_REASON, "")) != 0;
}

bool cell_queue_is_risky(const struct cell_queue *queue, const struct planned_cell *planned)
{
    const struct fatal_load *fatal = queue->fatal;

    return fatal->is_known && planned->concurrency >= fatal->concurrency &&
           planned->input_tokens >= fatal->input_tokens &&
           planned->output_tokens >= fatal->output_tokens && !(planned->rate < fatal->rate);
}

static bool is_of_launch(const struct cell_queue *queue, const struct planned_cell *planned)
{
    const struct settings *is = &queue->study->is;
    return (is->search ? 0 : planned->repeat % is->launches) == queue->launch;
}

/* The plan of a search is the cells that it has run so far, or else its first. */
static void recall_search(struct cell_queue *queue)
{
    enum number_field axis = search_axis(queue->study->values);
    struct planned_cell first = queue->planned.items[0];
    struct records *cells = search_cells(queue->study->values, attempts_cells(queue->attempts));

    queue->planned.count = !records_count(cells);
    FOR_EACH_RECORD (cell, cells)
        ARRAY_PUSH(queue->planned, plan_cell_at(first, record_number(cell, axis),
                                                record_integer(cell, FIELD_REPEAT)));
    records_unref(cells);
}

size_t cell_queue_fill(struct cell_queue *queue)
{
    size_t kept = 0;

    if (queue->study->is.search)
        recall_search(queue);
    queue->pending.count = 0;
    for (int turn = 0; turn < 4; turn++) {
        for (size_t i = 0; i < queue->planned.count; i++) {
            const struct planned_cell *planned = &queue->planned.items[i];
            const struct record *cell = attempts_find(queue->attempts, planned);
            bool is_retry = cell && (record_status(cell) != STATUS_SKIPPED ||
                                     attempts_obstacle(queue->attempts, planned));

            if (2 * cell_queue_is_risky(queue, planned) + is_retry != turn ||
                !is_of_launch(queue, planned))
                continue;
            if (!cell_queue_owes_cell(queue, planned))
                kept += cell != NULL;
            else if (queue->pending.count < *queue->room)
                ARRAY_PUSH(queue->pending, *planned);
        }
    }
    return kept;
}

bool cell_queue_next_of_search(const struct cell_queue *queue, struct planned_cell *next)
{
    struct search_step step;

    if (!queue->study->is.search || queue->launch ||
        !search_next(queue->study->values, attempts_cells(queue->attempts), &step))
        return false;
    *next = plan_cell_at(queue->planned.items[0], step.load, step.repeat);
    return true;
}

bool cell_queue_owes(struct cell_queue *queue)
{
    cell_queue_fill(queue);
    return queue->pending.count || cell_queue_next_of_search(queue, &(struct planned_cell){0});
}
