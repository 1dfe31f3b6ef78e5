#include "run/attempts.h"

#include "record/cell.h"
#include "results/store/store.h"

#include <math.h>

#define LEAST_GROWTH 1.1 /* from one concurrency to the next */

static const char *key_of(struct buffer *key, const struct record *cell)
{
    record_add_key(key, cell, true);
    return key->data;
}

static bool was_too_long(const struct record *cell)
{
    return record_integer(cell, FIELD_INPUT_TOKENS) &&
           (record_status(cell) == STATUS_REFUSED || record_has_flag(cell, FLAG_PROMPT_CUT));
}

void attempts_add(struct attempts *attempts, const struct record *cell, bool is_settled)
{
    struct buffer key = {0};
    const struct record *earlier = record_map_get(&attempts->by_key, key_of(&key, cell));

    if (!attempts->settled) {
        attempts->settled = json_object();
        attempts->failed_redos = json_object();
    }
    if (attempt_rank(cell) < attempt_rank(earlier)) {
        json_put_bool(attempts->failed_redos, key.data, true);
        cell = earlier;
    } else {
        json_object_del(attempts->failed_redos, key.data);
        record_map_put(&attempts->by_key, key.data, cell);
    }
    json_put_bool(attempts->settled, key.data, is_settled);
    if (was_too_long(cell))
        record_map_put(&attempts->too_long, key.data, cell);
    else
        record_map_remove(&attempts->too_long, key.data);
    buffer_free(&key);
}

void attempts_free(struct attempts *attempts)
{
    record_map_free(&attempts->by_key);
    record_map_free(&attempts->too_long);
    json_decref(attempts->settled);
    json_decref(attempts->failed_redos);
    *attempts = (struct attempts){0};
}

void attempts_doubt(struct attempts *attempts, const struct record *cell)
{
    struct buffer key = {0};

    record_map_remove(&attempts->too_long, key_of(&key, cell));
    buffer_free(&key);
}

const struct record *attempts_find(const struct attempts *attempts,
                                   const struct planned_cell *planned)
{
    struct record *setting = plan_cell_record(planned);
    struct buffer key = {0};
    const struct record *cell = record_map_get(&attempts->by_key, key_of(&key, setting));

    buffer_free(&key);
    record_unref(setting);
    return cell;
}

const struct record *attempts_obstacle(const struct attempts *attempts,
                                       const struct planned_cell *planned)
{
    FOR_EACH_RECORD (cell, attempts->too_long.records)
        if (record_integer(cell, FIELD_INPUT_TOKENS) < planned->input_tokens &&
            record_integer(cell, FIELD_OUTPUT_TOKENS) <= planned->output_tokens &&
            !strcmp(record_text_or(cell, FIELD_PHASE, ""),
                    planned->phase->name ? planned->phase->name : ""))
            return cell;
    return NULL;
}

/* One that failed under its load has shown the limit too. */
bool attempts_show_saturation(const struct attempts *attempts, const struct planned_cell *planned)
{
    const json_t *levels = planned->phase->is.concurrency;
    struct planned_cell lower = *planned;
    double best = 0;

    if (!planned->phase->is.until_saturated || attempts_find(attempts, planned))
        return false;
    lower.repeat = 0;
    for (size_t i = 0; i < json_array_size(levels); i++) {
        lower.concurrency = json_integer_value(json_array_get(levels, i));

        const struct record *cell =
            lower.concurrency < planned->concurrency ? attempts_find(attempts, &lower) : NULL;
        double speed = record_number(cell, record_headline(cell).speed);

        if (record_bool(cell, FIELD_VALID) ? speed < LEAST_GROWTH * best
                                           : record_integer(cell, FIELD_N_ERRORS) > 0)
            return true;
        best = record_bool(cell, FIELD_VALID) ? fmax(best, speed) : best;
    }
    return false;
}

bool attempts_is_settled(const struct attempts *attempts, const struct record *cell)
{
    struct buffer key = {0};
    bool is_settled = json_get_bool(attempts->settled, key_of(&key, cell));

    buffer_free(&key);
    return is_settled;
}

bool attempts_any_valid(const struct attempts *attempts)
{
    FOR_EACH_RECORD (cell, attempts_cells(attempts))
        if (record_bool(cell, FIELD_VALID))
            return true;
    return false;
}

struct cell_tally attempts_tally(const struct attempts *attempts, const plan *cells)
{
    struct cell_tally tally = {.failed_redos = json_object_size(attempts->failed_redos)};

    for (size_t i = 0; i < cells->count; i++) {
        const struct record *cell = attempts_find(attempts, &cells->items[i]);

        tally.has_postponed |= record_cause(cell) == CAUSE_TIME_BUDGET;
        tally.wrong += !verdict_is_finding(cell) && record_has_flag(cell, FLAG_WRONG_ANSWERS);
        if (!cell)
            tally.missing += !attempts_show_saturation(attempts, &cells->items[i]);
        else if (verdict_is_finding(cell))
            tally.findings[record_status(cell)]++;
        else if (record_bool(cell, FIELD_VALID))
            tally.valid++;
        else
            tally.invalid++;
    }
    return tally;
}

void cell_tally_add(struct cell_tally *sum, const struct cell_tally *part)
{
    sum->valid += part->valid;
    sum->invalid += part->invalid;
    sum->wrong += part->wrong;
    sum->missing += part->missing;
    sum->failed_redos += part->failed_redos;
    sum->has_postponed |= part->has_postponed;
    for (size_t i = 0; i < COUNT_OF(sum->findings); i++)
        sum->findings[i] += part->findings[i];
}
