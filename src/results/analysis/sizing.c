#include "results/analysis/sizing.h"

#include "base/memory.h"
#include "record/cell.h"
#include "results/analysis/rows.h"

#include <math.h>
#include <stdlib.h>

#define SLIVER 1e-9
#define LEAST_USE 0.1 /* of a closed loop's rate; a lower bound than this says nothing useful */
#define LEAST_ACHIEVED 0.85 /* of a rate; chance seldom sends fewer */

enum { HALVINGS = 50 };

/* One load of a configuration, for one replica. */
struct shown_load {
    const struct record *row; /* or a cell, if the load has no valid one */
    double load;              /* in the demand's unit */
    double met_pct;           /* at least; NAN if unknown */
};

typedef ARRAY(struct shown_load) shown_loads;

static double replicas_of(const struct record *row)
{
    return fmax(1, record_number(row, FIELD_N_REPLICAS));
}

/* The share that may lie above the limit, by the highest percentile that does not. */
static double share_above(const struct record *row, enum number_field mean, double limit)
{
    double above = limit > 0 ? 1 : 0;

    for (enum statistic statistic = STAT_P50; limit > 0 && statistic < STAT_COUNT; statistic++)
        if (record_number(row, field_statistic(mean, statistic)) <= limit)
            above = 1 - statistic_quantiles[statistic];
    return above;
}

/* Without its requests, a row's percentiles still bound the share that met every limit. */
static double least_met_pct(const struct record *row, const struct slo *slo)
{
    if (record_known(row, FIELD_SLO_MET_PCT) || !slo_is_set(slo))
        return record_number(row, FIELD_SLO_MET_PCT);
    if (record_has_flag(row, FLAG_BEHIND_SCHEDULE) || record_integer(row, FIELD_N_ERRORS))
        return NAN;
    return 100 * fmax(0, 1 - share_above(row, FIELD_TTFT_MEAN_MS, slo->ttft) -
                             share_above(row, FIELD_TTFO_MEAN_MS, slo->ttfo) -
                             share_above(row, FIELD_TPOT_MEAN_MS, slo->tpot) -
                             share_above(row, FIELD_E2E_MEAN_MS, slo->e2e));
}

/* That a Poisson count of that mean is under `most`. */
static double chance_under(double most, double mean)
{
    double chance = 0;

    for (long long count = llround(fmax(0, mean - 10 * sqrt(mean))); count < llround(most); count++)
        chance += exp((double)count * log(mean) - mean - lgamma((double)count + 1));
    return chance;
}

/* Random arrivals bunch up, and a closed loop's do not. So it stands only for the rate at which few
 * enough requests would find as many others in flight as it had users. */
static double rate_of_closed_loop(const struct record *row, double allowed_pct)
{
    double users = floor(record_number(row, FIELD_CONCURRENCY) / replicas_of(row));
    double output = record_known(row, FIELD_GENERATED_TOKENS_MEAN)
                        ? record_number(row, FIELD_GENERATED_TOKENS_MEAN)
                        : record_number(row, FIELD_OUTPUT_TOKENS);
    double rate = record_known(row, FIELD_REQUEST_RATE)
                      ? record_number(row, FIELD_REQUEST_RATE)
                      : record_number(row, FIELD_THROUGHPUT_TOK_S) / output;
    double least = 0, most = users;

    for (int i = 0; i < HALVINGS; i++) {
        double mean = (least + most) / 2;

        *(100 * (1 - chance_under(users, mean)) <= allowed_pct ? &least : &most) = mean;
    }
    return least < LEAST_USE * users ? NAN : least / users * rate / replicas_of(row);
}

static bool is_closed(const struct record *row)
{
    return !strcmp(record_text_or(row, FIELD_LOAD, ""), "closed") &&
           record_known(row, FIELD_CONCURRENCY);
}

/* NAN if it says nothing of such a demand. */
static double load_of(const struct record *row, double met_pct, const struct fleet_demand *demand)
{
    bool pauses = record_known(row, FIELD_SESSION_REPLAY) || record_integer(row, FIELD_TURNS) > 1;

    if (isnan(demand->rate))
        return is_closed(row) ? floor(record_number(row, FIELD_CONCURRENCY) / replicas_of(row))
                              : NAN;
    if (is_closed(row))
        return pauses ? NAN : rate_of_closed_loop(row, met_pct - demand->target_pct);

    /* A ramp reaches its rate only at its end. */
    bool fell_short =
        record_number(row, FIELD_ACHIEVED_RATE) < LEAST_ACHIEVED * record_number(row, FIELD_RATE);
    return record_number(row, fell_short ? FIELD_ACHIEVED_RATE : FIELD_RATE) / replicas_of(row);
}

static double level_of(const struct shown_load *load)
{
    return record_number(load->row, is_closed(load->row) ? FIELD_CONCURRENCY : FIELD_RATE);
}

/* Of one load's repeats, any that missed comes first. */
static int compare_levels(const void *first, const void *second)
{
    const struct shown_load *a = first, *b = second;

    if (level_of(a) != level_of(b))
        return level_of(a) < level_of(b) ? -1 : 1;
    return (a->met_pct > b->met_pct) - (a->met_pct < b->met_pct);
}

static bool has_missed(const struct record *cell)
{
    return record_is_overloaded(cell) || record_status(cell) == STATUS_MISSED ||
           record_has_flag(cell, FLAG_WRONG_ANSWERS);
}

/* Of one kind of load, from the lightest up. A load with no row may still be known to miss. */
static shown_loads loads_of(const struct records *records, const struct fleet_demand *demand)
{
    bool takes_rates = !isnan(demand->rate) && records_know(records, FIELD_RATE);
    shown_loads loads = {0};

    FOR_EACH_RECORD (row, records) {
        double met_pct = has_missed(row) ? 0 : least_met_pct(row, &demand->slo);

        if (takes_rates ? record_known(row, FIELD_RATE) : is_closed(row))
            ARRAY_PUSH(loads, (struct shown_load){row, load_of(row, met_pct, demand), met_pct});
    }
    if (loads.count)
        qsort(loads.items, loads.count, sizeof *loads.items, compare_levels);
    return loads;
}

static struct record *configuration_of(const struct record *row)
{
    struct record *plan = record_new(fleet_plan_schema);

    FOR_EACH_FIELD (field, fleet_plan_schema)
        if (field_defines_row(field) || field->id == FIELD_SOURCE || field->id == FIELD_SLO)
            record_copy_field(plan, row, field->id);
    FOR_EACH_FIELD (field, matrix_keys)
        if (record_known(row, field->id))
            record_copy_field(plan, row, field->id);
    return plan;
}

static double price_of(const struct record *row, const struct fleet_demand *demand)
{
    double speed = record_number(row, record_headline(row).speed == FIELD_ITEMS_PER_S
                                          ? FIELD_INPUT_TOK_S
                                          : FIELD_THROUGHPUT_TOK_S);

    if (!isnan(demand->price_per_hour))
        return demand->price_per_hour;
    return record_number(row, FIELD_COST_PER_MTOK) * speed * 3600 / 1e6 / replicas_of(row);
}

static double length_of(const struct record *row, enum number_field mean, enum number_field asked)
{
    return record_number(row, record_known(row, mean) ? mean : asked);
}

/* Users get at least the speed that they had at the row's load, which is no lighter. */
static void put_costs(struct record *plan, const struct record *row, double replicas,
                      const struct fleet_demand *demand)
{
    double input = length_of(row, FIELD_PROMPT_TOKENS_MEAN, FIELD_INPUT_TOKENS);
    double output = length_of(row, FIELD_GENERATED_TOKENS_MEAN, FIELD_OUTPUT_TOKENS);
    double share = demand->users / record_number(row, FIELD_CONCURRENCY);
    double requests = isnan(demand->rate)
                          ? share * record_number(row, FIELD_THROUGHPUT_TOK_S) / output
                          : demand->rate * fmax(1, record_number(row, FIELD_TURNS));
    double hourly = replicas * price_of(row, demand), each = hourly / 3600 / requests * 1e6;

    record_set_number(plan, FIELD_THROUGHPUT_TOK_S, requests * output);
    record_set_number(plan, FIELD_COST_PER_HOUR, hourly);
    record_set_number(plan, FIELD_COST_PER_MTOK, each / output);
    record_set_number(plan, FIELD_COST_PER_MTOK_IN, each / input);
    record_set_number(plan, FIELD_COST_PER_MTOK_TOTAL, each / (input + fmax(0, output)));
    record_set_number(plan, FIELD_POWER_W,
                      replicas * record_number(row, FIELD_AVG_POWER_W) / replicas_of(row));
}

/* `held` of the loads met the SLO. The plan's figures are of the lightest that covers a replica's.
 */
static struct record *plan_of(const shown_loads *loads, size_t held,
                              const struct fleet_demand *demand)
{
    double wanted = isnan(demand->rate) ? demand->users : demand->rate, most = 0;
    const struct shown_load *basis = loads->items;

    for (size_t i = 0; i < held; i++)
        most = fmax(most, loads->items[i].load);
    if (!held || most == 0)
        return NULL;

    double replicas = ceil(wanted / most - SLIVER);
    while (!(basis->load >= wanted / replicas * (1 - 2 * SLIVER)))
        basis++;

    struct record *plan = configuration_of(basis->row);
    record_set_number(plan, FIELD_REPLICAS, replicas);
    record_set_number(plan, FIELD_LOAD_PER_REPLICA, wanted / replicas);
    record_set_number(plan, FIELD_MOST_PER_REPLICA, most);
    record_set_bool(plan, FIELD_LIMIT_SEEN, held < loads->count);
    record_set_number(plan, FIELD_SLO_MET_PCT, basis->met_pct);
    record_copy_field(plan, basis->row, FIELD_TTFT_P90_MS);
    record_copy_field(plan, basis->row, FIELD_TPOT_P50_MS);
    put_costs(plan, basis->row, replicas, demand);
    return plan;
}

static const char *why_unsized(const shown_loads *loads, size_t held,
                               const struct fleet_demand *demand)
{
    const struct record *first = loads->count ? loads->items[0].row : NULL;

    if (!first || held)
        return isnan(demand->rate) ? "it has no closed loop" : "it has no load at a fixed rate";
    if (record_has_flag(first, FLAG_WRONG_ANSWERS))
        return "even its lightest load gave wrong answers";
    if (has_missed(first) || record_known(first, FIELD_SLO_MET_PCT))
        return "even its lightest load missed the SLO";
    if (!slo_is_set(&demand->slo))
        return "it was measured without an SLO, and --slo names none";
    return "it has no stored requests, and its percentiles do not show that the SLO was met";
}

/* A search may have turned down a load that met the SLO too narrowly to rely on. */
static bool is_beyond_search(const struct record *row, const struct record_map *variants)
{
    const json_t *search = record_json(variant_in(variants, row), FIELD_SEARCH);
    field_id axis = is_closed(row) ? FIELD_CONCURRENCY : FIELD_RATE;

    return !strcmp(json_get_text_or(search, "goal", ""), "max-load") &&
           !strcmp(json_get_text_or(search, "axis", ""), field_name(axis)) &&
           level_of(&(struct shown_load){row}) >
               json_get_number(json_object_get(search, "best"), field_name(axis));
}

static void add_configuration(struct sizing *sizing, const struct records *records,
                              const struct record_map *variants, const struct fleet_demand *demand)
{
    shown_loads loads = loads_of(records, demand);
    size_t held = 0;

    while (held < loads.count && loads.items[held].met_pct >= demand->target_pct - SLIVER &&
           !is_beyond_search(loads.items[held].row, variants))
        held++;

    struct record *plan = plan_of(&loads, held, demand);
    if (plan) {
        records_take(sizing->plans, plan);
    } else {
        plan = configuration_of(records_at(records, 0));
        record_set_text(plan, FIELD_REASON, why_unsized(&loads, held, demand));
        records_take(sizing->unsized, plan);
    }
    free(loads.items);
}

/* A prompt that had another length than planned is of the same load. */
static void add_to_configuration(struct record_groups *groups, const struct record *record)
{
    struct buffer key = {0};

    FOR_EACH_FIELD (field, cell_schema) {
        bool is_planned =
            field->id == FIELD_INPUT_TOKENS && record_known(record, FIELD_PLANNED_INPUT_TOKENS);

        if (field_defines_row(field) && field->id != FIELD_CONCURRENCY && field->id != FIELD_RATE &&
            field->id != FIELD_PHASE && field->id != FIELD_LOAD)
            record_add_key_field(&key, record, is_planned ? FIELD_PLANNED_INPUT_TOKENS : field->id);
    }
    record_groups_add(groups, key.data, record);
    buffer_free(&key);
}

/* Figures of different origins are never ranked together. */
static int compare_plans(const void *first, const void *second)
{
    const struct record *plans[] = {*(struct record *const *)first,
                                    *(struct record *const *)second};
    double keys[2][4];

    for (size_t i = 0; i < 2; i++) {
        keys[i][0] = record_origin(plans[i]);
        keys[i][1] = fmin(record_number(plans[i], FIELD_COST_PER_HOUR), INFINITY);
        keys[i][2] = record_number(plans[i], FIELD_REPLICAS) *
                     fmax(1, record_number(plans[i], FIELD_DEVICES));
        keys[i][3] = fmin(record_number(plans[i], FIELD_POWER_W), INFINITY);
    }
    for (size_t i = 0; i < COUNT_OF(keys[0]); i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] < keys[1][i] ? -1 : 1;
    return record_compare(plans[0], plans[1], FIELD_VARIANT);
}

struct sizing sizing_make(const struct summary *summary, const struct fleet_demand *demand)
{
    struct sizing sizing = {records_new(), records_new()};
    struct record_map variants = variants_index(summary->variants);
    struct record_groups groups = {0};

    FOR_EACH_RECORD (row, summary->rows)
        add_to_configuration(&groups, row);
    FOR_EACH_RECORD (cell, summary->cells)
        if (!record_bool(cell, FIELD_VALID) && has_missed(cell))
            add_to_configuration(&groups, cell);
    for (size_t i = 0; i < groups.count; i++)
        add_configuration(&sizing, groups.items[i].records, &variants, demand);
    record_map_free(&variants);
    record_groups_free(&groups);
    if (records_count(sizing.plans))
        qsort((void *)records_items(sizing.plans), records_count(sizing.plans),
              sizeof(struct record *), compare_plans);
    return sizing;
}

void sizing_free(struct sizing *sizing)
{
    records_unref(sizing->plans);
    records_unref(sizing->unsized);
}
