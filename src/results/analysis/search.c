#include "results/analysis/search.h"

#include "results/analysis/search_trials.h"

#include <math.h>
#include <stdlib.h>

#define RESOLUTION 1.04         /* loads nearer than this ratio are not told apart */
#define COARSE_RESOLUTION 1.095 /* random arrivals blur any finer difference */

enum { MOST_LOADS = 12 };

/* Halfway on a log scale, to three digits; 0 if the two are too near. The last load is kept until
 * the confirmation, for if that fails, the limit is just below the load that passed once. */
static double between(const struct search *search, const struct trial *low,
                      const struct trial *high)
{
    bool is_kept = search->trials.count + 1 == MOST_LOADS && low->runs == 1 && high->runs == 1;
    bool was_refuted = high->runs > 1 && !search_passes(search, high);
    double middle = sqrt(low->load * high->load);

    if (was_refuted)
        middle =
            fmax(middle, fmin(high->load / RESOLUTION / RESOLUTION, high->load - search->is_whole));

    double unit = search->is_whole ? 1 : pow(10, 2 - floor(log10(middle)));
    middle = round(middle * unit) / unit;
    return high->load / low->load >
                       (is_kept || search->is_random ? COARSE_RESOLUTION : RESOLUTION) &&
                   middle > low->load && middle < high->load
               ? middle
               : 0;
}

static double slope_below(const struct trial *trial)
{
    return log(trial->joules / trial[-1].joules) / log(trial->load / trial[-1].load);
}

/* By a parabola through this trial and the two below it, on log scales. */
static bool energy_has_turned(const struct search *search, const struct trial *trial)
{
    if (trial - search->trials.items < 2)
        return false;

    double reach = log(trial->load / trial[-1].load) / log(trial->load / trial[-2].load);
    return slope_below(trial) + (slope_below(trial) - slope_below(trial - 1)) * reach > 0;
}

/* The least energy may lie on either side of the best so far, but mostly lies at the limits. */
static double load_near(const struct search *search, const struct trial *best)
{
    const struct trial *first = search->trials.items, *last = first + search->trials.count - 1;
    bool has_above = best < last && !(search->for_energy && trial_only_queues(best, best + 1));
    double above = has_above ? between(search, best, best + 1) : 0;
    double below = best > first && search->for_energy ? between(search, best - 1, best) : 0;

    if (above == 0 || below == 0)
        return above + below;
    if (!search_passes(search, best + 1))
        return energy_has_turned(search, best) ? below : above;
    return above / best->load >= best->load / below ? above : below;
}

/* 0 if there is none worth trying. */
static double new_load(const struct search *search)
{
    size_t passing = search_count_passing(search), count = search->trials.count;

    if (!count)
        return search->start;

    const struct trial *first = search->trials.items, *last = first + count - 1,
                       *best = search_best(search);
    double lower = fmax(search->floor, search->is_whole ? floor(first->load / SEARCH_GROWTH)
                                                        : first->load / SEARCH_GROWTH);
    if (count >= MOST_LOADS)
        return 0;
    if (passing == count && last->load < search->limit && (!best || best == last))
        return fmin(search->limit, last->load * SEARCH_GROWTH);
    if ((!passing ||
         (search->for_energy && best == first && count > 1 && search_passes(search, &first[1]))) &&
        lower < first->load)
        return lower;
    return best ? load_near(search, best) : 0;
}

static bool next_step(const struct search *search, struct search_step *step)
{
    const struct trial *best = search_best(search);

    /* A confirmation is finished once begun, so that a narrow miss in it decides nothing. Under
     * random arrivals a narrow pass would not do either. */
    for (size_t i = 0; !search->is_random && i < search->trials.count; i++) {
        const struct trial *trial = &search->trials.items[i];

        *step = (struct search_step){trial->load, trial->runs};
        if (trial->runs > 1 && trial->runs < search->runs_of_best && !trial->fault &&
            !trial->was_ended_early)
            return true;
    }
    *step = (struct search_step){new_load(search), 0};
    if (step->load > 0 || !best)
        return step->load > 0;
    *step = (struct search_step){best->load, best->runs};
    return best->runs < search->runs_of_best;
}

bool search_next(const json_t *study, const struct records *cells, struct search_step *step)
{
    struct search search = search_of(study, cells);
    bool has_next = next_step(&search, step);

    free(search.trials.items);
    return has_next;
}
