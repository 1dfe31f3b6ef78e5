#include "window/figures/figures.h"

static void put_energy(struct record *cell, double joules, double error_joules,
                       const struct window_energy *energy, nanos length)
{
    double tokens = record_number(cell, FIELD_GENERATED_TOKENS), seconds = to_seconds(length);
    double above_idle = joules - energy->idle_watts * seconds;
    double above_idle_error = error_joules + fmax(0, energy->idle_error_watts) * seconds;

    /* Beside generations, the items' part of the energy is unknown. */
    double items = isnan(tokens) ? record_number(cell, FIELD_N_ITEMS) : NAN;

    tokens = tokens > 0 ? tokens : NAN;
    record_set_number(cell, FIELD_ENERGY_J, joules);
    record_set_number(cell, FIELD_AVG_POWER_W, joules / seconds);
    record_set_number(cell, FIELD_TOK_PER_J, tokens / joules);
    record_set_number(cell, FIELD_J_PER_TOKEN, joules / tokens);
    record_set_number(cell, FIELD_J_PER_ITEM, joules / items);
    /* A difference that the meter's error covers may be nothing, or twice as much. */
    record_set_number(cell, FIELD_MARGINAL_J_PER_TOKEN,
                      above_idle > above_idle_error ? above_idle / tokens : NAN);
    record_set_number(cell, FIELD_IDLE_POWER_ERROR_W,
                      isnan(energy->idle_watts) ? NAN : energy->idle_error_watts);
    record_set_number(cell, FIELD_ENERGY_ERROR_PCT, 100 * error_joules / joules);
}

void figures_of_energy(struct record *cell, const struct observation *seen)
{
    const struct window_energy *energy = &seen->energy;
    nanos length = seen->window->end - seen->window->start;

    if (!energy->is_metered || length <= 0)
        return;
    put_energy(cell, energy->joules, energy->error_joules, energy, length);
    record_set_number(cell, FIELD_SAMPLED_POWER_W, energy->sampled_watts);
    record_set_text(cell, FIELD_POWER_METHOD, energy->method);
    record_set_number(cell, FIELD_SENSOR_PERIOD_S, to_seconds(energy->resolution));
    record_set_number(cell, FIELD_TEMPERATURE_MAX_C, energy->temperature_c);
    record_set_number(cell, FIELD_CLOCK_MEAN_MHZ, energy->clock_mhz);
    if (record_known(cell, FIELD_TOK_PER_J))
        record_set_number(cell, FIELD_STEADY_TOK_PER_J,
                          record_number(cell, FIELD_STEADY_THROUGHPUT_TOK_S) *
                              record_number(cell, FIELD_STEADY_S) / energy->steady_joules);
}

void figures_of_busy_energy(struct record *cell, const struct observation *seen)
{
    const struct window_energy *energy = &seen->energy;

    put_energy(cell, energy->busy.joules, energy->busy.error_joules, energy, seen->window->busy);
}
