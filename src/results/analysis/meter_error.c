#include "results/analysis/meter_error.h"

#include <math.h>

#define LARGEST_SHARE 0.9

static bool rests_on_joules(field_id metric)
{
    return field_of(metric)->role == ROLE_ENERGY && metric != FIELD_ENERGY_ERROR_PCT;
}

static double idle_error_a_token(const struct record *cell)
{
    return fmax(0, record_number(cell, FIELD_J_PER_TOKEN) *
                       record_number(cell, FIELD_IDLE_POWER_ERROR_W) /
                       record_number(cell, FIELD_AVG_POWER_W));
}

double meter_error_of(const struct record *cell, enum number_field metric)
{
    double share = record_number(cell, FIELD_ENERGY_ERROR_PCT) / 100;

    if (metric == FIELD_MARGINAL_J_PER_TOKEN) /* a difference has the errors of both its terms */
        return meter_error_of(cell, FIELD_J_PER_TOKEN) + idle_error_a_token(cell);
    if (!rests_on_joules(metric) || !(share > 0))
        return 0;
    share = fmin(share, LARGEST_SHARE);
    /* A figure that is divided by the energy can rise by more than that share. */
    return fmax(0, record_number(cell, metric) * share / (1 - share));
}

static double largest_error(const struct records *repeats, enum number_field metric)
{
    double largest = 0;

    FOR_EACH_RECORD (cell, repeats)
        if (record_bool(cell, FIELD_ENERGY_VALID))
            largest = fmax(largest, meter_error_of(cell, metric));
    return largest;
}

void meter_error_widen(struct record *row, const struct records *repeats)
{
    FOR_EACH_FIELD (field, cell_schema) {
        if (!rests_on_joules(field->id))
            continue;

        struct repeat_spread spread = record_spread(row, field->id);
        double value = record_number(row, field->id);
        double error = isnan(spread.ci_low) ? 0 : largest_error(repeats, field->id);

        if (error <= 0)
            continue;
        spread.ci_low = fmax(fmin(0, spread.ci_low), value - hypot(value - spread.ci_low, error));
        spread.ci_high = value + hypot(spread.ci_high - value, error);
        record_set_spread(row, field->id, spread);
    }
}
