#include "predict/fit/calibrate.h"

#include "predict/fit/train.h"
#include "predict/model/layout.h"

#include <math.h>
#include <stdlib.h>

/* Of a device with no rating, the most that it was seen to draw. */
static double watts_seen(const selection *samples)
{
    double watts = NAN;

    for (size_t i = 0; i < samples->count; i++)
        watts = fmax(watts, samples->items[i]->measured[MEASURE_POWER] /
                                layout_devices(samples->items[i]->setup.question.layout));
    return watts;
}

/* A constant is believed firmly only if data of this very device has borne on it. */
static struct constants deviation_for(const struct setup *setup)
{
    struct constants deviation = wide_deviation;

    for (const struct member *member = constant_members; member->name; member++)
        if (setup->footing == FOOTING_DEVICE &&
            json_list_has(json_object_get(setup->constants_entry, "learnt"), member->name))
            *member_in(member, &deviation) = member_of(member, &narrow_deviation);
    return deviation;
}

/* What one row leaves of the doubt about an unknown device. */
static void narrow_for_one_row(struct trust *trust, unsigned backed, bool has_decode)
{
    static const struct trust after = {0.25, 0.4, 0.1, 0.25, 0.3, 0.45, 0.1};
    const bool narrows[] = {has_decode, backed & 1U << SUBJECT_PREFILL,
                            backed & 1U << SUBJECT_MEMORY, backed & 1U << SUBJECT_POWER};

    for (size_t i = 0; i < TRUST_INTERVALS; i++)
        if (narrows[i % COUNT_OF(narrows)])
            *member_in(&trust_members[i], trust) =
                fmin(member_of(&trust_members[i], trust), member_of(&trust_members[i], &after));
}

/* Rows that no believable constants explain leave more doubt than their number suggests. Returns
 * the median miss of the speeds, in percent. */
static double allow_for_misfit(struct calibration *calibration, const selection *samples)
{
    struct trust *trust = &calibration->trust;
    double *const intervals[MEASURE_COUNT][2] = {
        [MEASURE_DECODE] = {&trust->decode, &trust->split_decode},
        [MEASURE_THROUGHPUT] = {&trust->decode, &trust->split_decode},
        [MEASURE_PREFILL] = {&trust->prefill, &trust->split_prefill},
        [MEASURE_MEMORY] = {&trust->memory, &trust->split_memory},
        [MEASURE_POWER] = {&trust->power, &trust->power}};
    double worst = NAN;

    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        numbers misses = {0};
        struct answer answer;

        for (size_t i = 0; i < samples->count; i++) {
            sample_predict(samples->items[i], calibration, &answer);
            if (isfinite(sample_error(samples->items[i], &answer, measure)))
                ARRAY_PUSH(misses, fabs(sample_error(samples->items[i], &answer, measure)));
        }

        double median = stats_median(misses.items, misses.count);
        for (int i = 0; i < 2; i++)
            *intervals[measure][i] = fmax(*intervals[measure][i], 2 * median);
        worst = measure <= MEASURE_PREFILL ? fmax(worst, median) : worst;
        free(misses.items);
    }
    return 100 * expm1(worst);
}

double calibrate(struct setup *setup, const selection *samples)
{
    struct calibration *calibration = &setup->question.calibration;
    struct belief belief = {calibration->constants, deviation_for(setup)};
    struct sample *own = memory_zeroed(samples->count, sizeof *own);
    struct trust seen = {0};
    selection rated = {0};
    bool has_model = false, has_decode = false;

    if (isnan(setup->question.device.watts))
        setup->question.device.watts = watts_seen(samples);
    for (size_t i = 0; i < samples->count; i++) {
        own[i] = *samples->items[i];
        own[i].setup.question.device.watts = setup->question.device.watts;
        has_model |= !strcmp(own[i].setup.model, setup->model);
        has_decode |=
            !isnan(fmax(own[i].measured[MEASURE_DECODE], own[i].measured[MEASURE_THROUGHPUT]));
        ARRAY_PUSH(rated, &own[i]);
    }
    solve(&rated, &belief, &calibration->constants, NULL);
    trust_back(&seen, &rated);
    narrow_for_one_row(&calibration->trust, (unsigned)seen.backed, has_decode);

    bool has_many = count_folds(&rated, BY_MODEL) >= FEWEST_MODELS;
    struct misses misses = cross_validate(&rated, has_many && !has_model ? BY_MODEL : BY_ROW,
                                          &belief, &calibration->constants);
    misses_settle(&misses, has_model || has_many ? INFINITY : 1, &calibration->trust);
    trust_back(&calibration->trust, &rated);
    double miss_pct = allow_for_misfit(calibration, &rated);
    free(rated.items);
    free(own);
    return miss_pct;
}
