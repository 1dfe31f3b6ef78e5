#include "run/forecast.h"

#include "run/metering.h"

#include <math.h>

enum { MOST_SETTINGS = 64, MOST_CELLS_LOOKED_AT = 256 };

void forecast_learn(struct forecast *forecast, const json_t *cell, double seconds)
{
    struct timed_setting timed = {
        json_get_number(cell, "concurrency"), json_get_number(cell, "output_tokens"),
        json_get_number(cell, "wall_s") / json_get_number(cell, "n_batches")};
    double window = json_get_number(cell, "t_end") - json_get_number(cell, "t_start");
    size_t at = 0;

    if (json_get_integer(cell, "n_errors") || !(timed.batch_seconds > 0))
        return;
    if (!isnan(seconds)) {
        forecast->overhead_seconds +=
            fmax(0, seconds - window - fmax(0, json_get_number(cell, "idle_gap_s")));
        forecast->cells_timed++;
    }
    while (at < forecast->settings.count &&
           (forecast->settings.items[at].concurrency != timed.concurrency ||
            forecast->settings.items[at].output_tokens != timed.output_tokens))
        at++;
    if (at < forecast->settings.count)
        forecast->settings.items[at] = timed;
    else if (at < MOST_SETTINGS)
        ARRAY_PUSH(forecast->settings, timed);
}

/* Scales the nearest timed setting: in proportion to length, and with the root of concurrency,
 * which lies between a GPU that batches for free and a CPU that does not batch at all. */
static double batch_seconds(const struct forecast *forecast, const struct planned_cell *cell)
{
    double nearest = INFINITY, seconds = NAN;

    for (size_t i = 0; i < forecast->settings.count; i++) {
        const struct timed_setting *timed = &forecast->settings.items[i];
        double users = (double)cell->concurrency / timed->concurrency;
        double length = (double)cell->output_tokens / timed->output_tokens;
        double distance = 2 * fabs(log(users)) + fabs(log(length));

        if (distance < nearest) {
            nearest = distance;
            seconds = timed->batch_seconds * length * sqrt(users);
        }
    }
    return seconds;
}

double forecast_cells(const struct forecast *forecast, const struct bench *bench,
                      const struct planned_cell *cells, size_t count)
{
    double duration = bench->study->is.duration_s, total = 0;
    double window = isnan(duration) ? to_seconds(metering_min_window(bench)) : duration;
    size_t sample = count < MOST_CELLS_LOOKED_AT ? count : MOST_CELLS_LOOKED_AT;

    for (size_t i = 0; i < sample; i++) {
        double requests = (double)plan_cell_requests(bench->study, &cells[i]);
        double batch = batch_seconds(forecast, &cells[i]) + fmax(0, cells[i].idle_gap_s);
        double batches =
            ceil(requests > 0 ? requests / (double)cells[i].concurrency : window / batch);

        total +=
            fmax(1, batches) * batch + forecast->overhead_seconds / fmax(1, forecast->cells_timed);
    }
    return total * (double)count / (double)sample;
}
