#include "predict/survey.h"

#include "base/text.h"
#include "predict/cells.h"
#include "predict/fit/calibrate.h"
#include "predict/planner.h"

#include <stdlib.h>

#define TELLING_MISS_PCT 15.0
#define TELLING_SHARE 1.15 /* of the bandwidth */

struct progress {
    const struct catalogue *catalogue;
    const struct survey *survey;
    json_t *cells, *seen;
    bool has_calibrated;
};

/* A list that is NULL has one item, which is NULL. */
static size_t size_of(const json_t *list)
{
    return list ? json_array_size(list) : 1;
}

static const char *text_at(const json_t *list, size_t index)
{
    return json_string_value(json_array_get(list, index));
}

static void take_number(const json_t *list, size_t index, double *number)
{
    if (list)
        *number = json_number_value(json_array_get(list, index));
}

static bool add_loads(struct progress *progress, struct setup *setup, const char *constants,
                      struct error *error)
{
    const struct survey *survey = progress->survey;
    struct demand *demand = &setup->question.demand;
    size_t levels = size_of(survey->users), outputs = size_of(survey->output_tokens);
    size_t count = size_of(survey->input_tokens) * outputs * levels;

    if (json_array_size(progress->cells) + count > MOST_PREDICTED_CELLS)
        return fail(error, EXIT_USAGE, "that makes over %d cells; shorten a list",
                    MOST_PREDICTED_CELLS);
    *demand = survey->demand;
    for (size_t i = 0; i < count; i++) {
        take_number(survey->input_tokens, i / levels / outputs, &demand->input_tokens);
        take_number(survey->output_tokens, i / levels % outputs, &demand->output_tokens);
        take_number(survey->users, i % levels, &demand->users);
        json_array_append_new(progress->cells,
                              cell_predicted(progress->catalogue, setup, constants));
    }
    return true;
}

/* Says in `words` what it did, if the evidence has rows of that system. */
static void calibrate_system(const struct evidence *evidence, struct setup *system,
                             struct buffer *words)
{
    selection samples = evidence ? evidence_select(evidence, system) : (selection){0};

    if (samples.count) {
        double miss_pct = calibrate(system, &samples);
        double share = system->question.calibration.constants.bandwidth_share;

        buffer_printf(words, "calibrated on %zu row%s", samples.count,
                      plural((long long)samples.count));
        if (miss_pct > TELLING_MISS_PCT)
            buffer_printf(words, ", and still miss by %.0f%%", miss_pct);
        else if (share > TELLING_SHARE)
            buffer_printf(words, ", and need %.0f%% of the device's bandwidth", 100 * share);
        if (miss_pct > TELLING_MISS_PCT || share > TELLING_SHARE)
            buffer_add_text(words, "; check the model, format and device");
    }
    free(samples.items);
}

/* Two spellings of one configuration would pass for repeats. */
static bool is_new(struct progress *progress, const struct setup *setup)
{
    struct buffer key = {0};

    buffer_printf(&key, "%s\n%s\n%s\n%s", setup->hardware, setup->engine, setup->quant,
                  setup->topology);

    bool is = !json_object_get(progress->seen, key.data);
    json_object_set_new_nocheck(progress->seen, key.data, json_true());
    buffer_free(&key);
    return is;
}

static bool add_system(struct progress *progress, struct wish wish, struct error *error)
{
    const struct survey *survey = progress->survey;
    struct buffer constants = {0};
    struct setup system, setup;

    wish.quant = survey->order ? NULL : text_at(survey->quants, 0);
    if (!setup_make(progress->catalogue, &wish, &system, error))
        return false;

    calibrate_system(survey->calibration, &system, &constants);
    json_t *quants = survey->order ? planner_quants(progress->catalogue, survey, &system)
                                   : json_incref((json_t *)survey->quants);
    json_t *topologies = survey->order && !survey->topologies
                             ? planner_topologies()
                             : json_incref((json_t *)survey->topologies);
    bool good = true;

    progress->has_calibrated |= constants.length > 0;
    for (size_t i = 0; good && i < size_of(quants) * size_of(topologies); i++) {
        wish.quant = text_at(quants, i / size_of(topologies));
        wish.topology = text_at(topologies, i % size_of(topologies));
        good = setup_make(progress->catalogue, &wish, &setup, error);
        setup.question.calibration = system.question.calibration;
        setup.question.device = system.question.device;
        if (good && is_new(progress, &setup))
            good = add_loads(progress, &setup, constants.data, error);
    }
    json_decref(quants);
    json_decref(topologies);
    buffer_free(&constants);
    return good;
}

json_t *survey_answer(const struct catalogue *catalogue, const struct survey *survey,
                      struct error *error)
{
    struct progress progress = {catalogue, survey, json_array(), json_object()};
    json_t *hardware =
        survey->hardware ? json_incref((json_t *)survey->hardware) : planner_hardware(catalogue);
    json_t *summary = NULL;
    struct wish wish = survey->wish;
    bool good = true;

    for (size_t i = 0; good && i < size_of(hardware) * size_of(survey->engines); i++) {
        wish.hardware = text_at(hardware, i / size_of(survey->engines));
        wish.engine = text_at(survey->engines, i % size_of(survey->engines));
        if (survey->hardware || planner_may_pair(catalogue, wish.hardware, wish.engine))
            good = add_system(&progress, wish, error);
    }
    if (good && survey->calibration && !progress.has_calibrated)
        good = evidence_refuse(survey->calibration, "--calibrate", error);
    if (good && !json_array_size(progress.cells))
        good = fail(
            error, EXIT_USAGE,
            "no engine of these devices has such a format; see `tokdyno predict --list quant`");
    if (good)
        summary =
            survey->order ? planner_summary(survey, progress.cells) : cells_summary(progress.cells);
    json_decref(hardware);
    json_decref(progress.cells);
    json_decref(progress.seen);
    return summary;
}
