#include "run/campaign/tune.h"

#include "base/os/interrupt.h"
#include "base/text/text.h"
#include "record/cell.h"
#include "record/matrix_fields.h"
#include "results/compare/answers.h"
#include "run/campaign/variant_run.h"
#include "run/prediction/predictor.h"
#include "study/variant.h"

#include <math.h>
#include <stdlib.h>

#define FIRST_SHARE 0.125 /* of a cell's length */
#define RACE_SHARE 0.65   /* of the budget, at most */
#define LEAST_RACE_SHARE 0.3
#define FINAL_MARGIN 1.15 /* on the time that the final is expected to take */

enum { KEPT_ONE_IN = 3 };

struct tuner {
    struct campaign *campaign;
    struct tuning *tuning;
    ARRAY(size_t) order; /* of the challengers, the most promising first */
    double *most_speeds; /* that each variant is predicted to reach; NAN if unknown */
    double overhead_s;   /* of the last launch, beside its cells */
    struct error *error;
};

static bool check_variant(const struct study *variant, const struct study *first,
                          const struct field *goal, struct error *error)
{
    static const char *const lengths[] = {"input_tokens", "output_tokens", "batch_size",
                                          "idle_gap_s"};
    const struct settings *is = &variant->phases.items[0].is;
    bool has_one_workload = variant->phases.count == 1;

    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const json_t *own = json_object_get(variant->values, lengths[i]);

        has_one_workload &=
            json_array_size(own) <= 1 && json_same(own, json_object_get(first->values, lengths[i]));
    }
    if (!has_one_workload)
        return fail(
            error, EXIT_USAGE,
            "variants can be ranked only on one workload; give the study one phase, and one "
            "value each of input_tokens and output_tokens, or use --preset sweep");
    if (is->search || is->shard)
        return fail(error, EXIT_USAGE,
                    "tuning cannot go with `search` or `shard`; list the loads to try in "
                    "`concurrency` or `rate`");
    if ((goal->id == FIELD_GOODPUT_REQ_S || goal->id == FIELD_SLO_MET_PCT) && !is->slo &&
        !variant->classes.count)
        return fail(error, EXIT_USAGE, "%s needs limits; add --slo, as in --slo ttft:500,tpot:50",
                    goal->name);
    if (goal->id == FIELD_COST_PER_MTOK && isnan(is->price_per_hour) && isnan(is->price_per_kwh))
        return fail(error, EXIT_USAGE, "%s needs a price; add --price-per-hour", goal->name);
    return true;
}

bool tune_check(const struct study *study, const struct field *goal, struct error *error)
{
    bool good = study_count_variants(study) > 1 ||
                fail(error, EXIT_USAGE,
                     "the study has one variant; give it a [matrix] of the values to try");

    for (size_t i = 0; good && i < study_count_variants(study); i++) {
        struct study variant;

        good = study_open_variant(study, i, (struct fitting){0}, &variant, error) &&
               check_variant(&variant, study, goal, error);
        study_free(&variant);
    }
    return good;
}

static double predict_most_speed(const struct campaign *campaign, const struct study *variant)
{
    struct variant_prediction prediction =
        predictor_for_variant(campaign->predictor, variant, NULL, variant_slots(variant, NULL));
    struct plan_prediction made;
    plan cells = {0};
    bool is_known = variant_plan(variant, NULL, &cells, &(struct error){0}) &&
                    plan_prediction_make(&prediction, &cells, &made, NULL) && made.fastest.cell &&
                    !prediction.is_guess && !prediction.speculates;

    free(cells.items);
    return is_known ? made.fastest.speed.high : NAN;
}

/* An insertion sort, since it keeps equal ones in their order. */
static void sort_challengers(struct tuner *tuner)
{
    const struct tuning_entry *entries = tuner->tuning->entries.items;
    size_t *order = tuner->order.items;

    for (size_t i = 1; i < tuner->order.count; i++) {
        size_t own = order[i], at = i;

        for (; at > 0; at--) {
            size_t other = order[at - 1];
            bool are_new = !entries[own].rounds && !entries[other].rounds;

            if (are_new ? !(tuner->most_speeds[own] > tuner->most_speeds[other])
                        : !tuning_is_ahead(tuner->tuning, &entries[own], &entries[other]))
                break;
            order[at] = other;
        }
        order[at] = own;
    }
}

static bool list_variants(struct tuner *tuner)
{
    const struct study *study = tuner->campaign->study;
    bool good = true;

    tuner->most_speeds = memory_zeroed(study_count_variants(study), sizeof *tuner->most_speeds);
    for (size_t i = 0; good && i < study_count_variants(study); i++) {
        struct study variant;

        if ((good = study_open_variant(study, i, (struct fitting){0}, &variant, tuner->error))) {
            ARRAY_PUSH(tuner->tuning->entries,
                       (struct tuning_entry){memory_copy_text(variant.variant)});
            tuner->most_speeds[i] = predict_most_speed(tuner->campaign, &variant);
        }
        if (good && i)
            ARRAY_PUSH(tuner->order, i);
        study_free(&variant);
    }
    sort_challengers(tuner);
    return good;
}

/* A new list of those that have run. */
static struct records *cells_of(const struct tuner *tuner, size_t index, const char *phase)
{
    const struct variant_state *state = &tuner->campaign->variants[index];
    struct records *own = records_new();

    FOR_EACH_RECORD (cell, attempts_cells(&state->attempts))
        if (!strcmp(record_text_or(cell, FIELD_PHASE, ""), phase) &&
            record_cause(cell) != CAUSE_TIME_BUDGET)
            records_add(own, cell);
    FOR_EACH_RECORD (cell, own)
        matrix_fields_put_on_cell(state->record, cell);
    return own;
}

static double seconds_of(const struct tuner *tuner, size_t index, const char *phase)
{
    struct records *cells = cells_of(tuner, index, phase);
    double seconds = 0;

    FOR_EACH_RECORD (cell, cells)
        seconds += fmax(0, record_number(cell, FIELD_WALL_S));
    records_unref(cells);
    return seconds;
}

/* Running out of time is no failure. */
static bool launch(struct tuner *tuner, size_t index, struct tuning_round *round)
{
    struct campaign *campaign = tuner->campaign;
    double before = seconds_of(tuner, index, round->phase);
    nanos began = clock_now();

    if (interrupt_pending() || campaign->variants[index].is_given_up || !campaign->room)
        return !interrupt_signalled() || interrupt_check(tuner->error);
    round->needs_energy = tuner->tuning->goal->role == ROLE_ENERGY ||
                          (tuner->tuning->goal->id == FIELD_COST_PER_MTOK &&
                           !isnan(campaign->study->is.price_per_kwh));
    campaign->round = round;

    bool ran =
        variant_run(campaign, index, round->repeat % campaign->study->is.launches, tuner->error);
    double measured = seconds_of(tuner, index, round->phase) - before;

    campaign->round = NULL;
    if (ran && measured > 0)
        tuner->overhead_s = to_seconds(clock_now() - began) - measured;
    return ran || (tuner->error->code == EXIT_INTERRUPTED && !interrupt_signalled());
}

/* Other weights or another cache type are meant to change the answers. A server that cannot be
 * checked where the first can, as when it does not repeat itself, may be saying anything. */
static bool answers_differently(const struct tuner *tuner, size_t index)
{
    const struct variant_state *states = tuner->campaign->variants;
    const struct record *first = states[0].record, *own = states[index].record;

    if (record_known(first, FIELD_REFERENCE_ANSWERS) &&
        !record_known(first, FIELD_ANSWER_CHECK_NOTE) && record_known(own, FIELD_ANSWER_CHECK_NOTE))
        return true;
    if (!first || !own || !record_same(first, own, FIELD_QUANT) ||
        !record_same(first, own, FIELD_KV_DTYPE))
        return false;

    struct records *variants = records_new(),
                   *cells = records_copy(attempts_cells(&states[0].attempts));
    records_add(variants, first);
    records_add(variants, own);
    records_extend(cells, attempts_cells(&states[index].attempts));

    answer_comparisons compared = answers_compare_with_first(variants, cells);
    bool differ = compared.count && !compared.items[0].obstacle && compared.items[0].differ;

    free(compared.items);
    records_unref(variants);
    records_unref(cells);
    return differ;
}

static bool race_one(struct tuner *tuner, size_t index, struct tuning_round round)
{
    struct tuning_entry *entry = &tuner->tuning->entries.items[index];

    round.load = entry->cell;

    bool good = launch(tuner, index, &round);
    struct records *cells = cells_of(tuner, index, round.phase);

    tuning_note_round(tuner->tuning, entry, cells, round.share);
    records_unref(cells);
    if (!entry->rounds && tuner->campaign->variants[index].is_given_up)
        entry->fate = FATE_NO_FIGURE;
    if (index && entry->fate == FATE_RACED && answers_differently(tuner, index))
        entry->fate = FATE_OTHER_ANSWERS;
    return good;
}

/* Whether even the high end of its prediction is below what another variant has been seen to give.
 */
static bool is_hopeless(const struct tuner *tuner, size_t index)
{
    const struct tuning *tuning = tuner->tuning;

    if (tuning->goal->id != FIELD_THROUGHPUT_TOK_S && tuning->goal->id != FIELD_GOODPUT_REQ_S)
        return false;
    for (size_t i = 0; i < tuning->entries.count; i++) {
        const struct record *cell = tuning->entries.items[i].cell;
        double good_share = fmin(1, record_number(cell, FIELD_SLO_MET_PCT) / 100);
        double speed = record_number(cell, FIELD_THROUGHPUT_TOK_S);

        /* A prediction that this server has already beaten says nothing of its variants. */
        if (tuning->entries.items[i].fate == FATE_RACED && speed <= tuner->most_speeds[i] &&
            tuner->most_speeds[index] < good_share * speed)
            return true;
    }
    return false;
}

/* Leaves the final its time, as far as the launches so far tell it. */
static void limit_race(const struct tuner *tuner, nanos began, nanos end)
{
    const struct settings *is = &tuner->campaign->study->is;
    double cell_s = fmax(record_number(tuner->tuning->entries.items[0].cell, FIELD_WALL_S),
                         isnan(is->duration_s) ? is->min_window_s : is->duration_s);
    double final_s = FINAL_MARGIN * 2 * FINAL_LAUNCHES * (cell_s + tuner->overhead_s);
    double share = fmax(LEAST_RACE_SHARE, fmin(RACE_SHARE, 1 - final_s / to_seconds(end - began)));

    interrupt_set_deadline(began + (nanos)(share * (double)(end - began)));
}

static bool race(struct tuner *tuner, nanos end)
{
    nanos began = clock_now();
    struct tuning_entry *entries = tuner->tuning->entries.items;
    struct tuning_round round = {"race 1", FIRST_SHARE};
    bool good = race_one(tuner, 0, round);

    for (size_t number = 1, count = tuner->order.count; good && (number == 1 || count > 1);
         number++) {
        snprintf(round.phase, sizeof round.phase, "race %zu", number);
        /* The check takes longer than the shortest cells, and most variants get no further. */
        round.skips_answers = number == 1 && count > KEPT_ONE_IN;
        for (size_t i = 0; good && i < count; i++) {
            size_t index = tuner->order.items[i];

            if (number == 1 && is_hopeless(tuner, index))
                entries[index].fate = FATE_PRUNED;
            else if (number == 1 || entries[index].fate == FATE_RACED)
                good = race_one(tuner, index, round);
            if (entries[index].fate == FATE_RACED) /* until then, there is no final to hold */
                limit_race(tuner, began, end);
        }
        sort_challengers(tuner);
        count = (count + KEPT_ONE_IN - 1) / KEPT_ONE_IN;
        round.share = fmin(1, 2 * round.share);
    }
    return good;
}

/* The two alternate in who goes first, so that drift favours neither. Their cells are never
 * shortened, since that would flatter a variant whose queue takes time to build. */
static bool hold_final(struct tuner *tuner, size_t index)
{
    struct tuning_entry *entries = tuner->tuning->entries.items;
    struct tuning_round round = {"final", 1};
    bool good = true;

    for (long long turn = 0; good && turn < 2LL * FINAL_LAUNCHES; turn++) {
        size_t own = (turn + turn / 2) % 2 ? index : 0;

        round.repeat = turn / 2;
        round.load = entries[own].cell ? entries[own].cell : entries[index].cell;
        good = launch(tuner, own, &round);
    }

    struct records *theirs = cells_of(tuner, 0, round.phase),
                   *ours = cells_of(tuner, index, round.phase);

    /* A first variant that cannot start has lost every launch. */
    while (tuner->campaign->variants[0].is_given_up && records_count(theirs) < FINAL_LAUNCHES)
        records_take(theirs, record_new(NULL));
    tuning_note_final(tuner->tuning, &entries[index], theirs, ours);
    if (tuner->campaign->variants[index].is_given_up)
        entries[index].fate = FATE_NO_FIGURE;
    records_unref(theirs);
    records_unref(ours);
    return good;
}

bool tune_run(struct campaign *campaign, struct tuning *tuning, nanos end, struct error *error)
{
    struct tuner tuner = {campaign, tuning, .error = error};

    interrupt_set_deadline(end);

    bool good = list_variants(&tuner) && race(&tuner, end);
    interrupt_set_deadline(end);
    for (size_t i = 0; good && i < tuner.order.count; i++) {
        const struct tuning_entry *entry = &tuning->entries.items[tuner.order.items[i]];

        if (entry->fate == FATE_RACED)
            good = hold_final(&tuner, tuner.order.items[i]);
        if (entry->fate == FATE_RACED)
            break;
    }
    free(tuner.order.items);
    free(tuner.most_speeds);
    return good;
}
