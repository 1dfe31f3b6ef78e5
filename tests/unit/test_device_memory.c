#include "check.h"
#include "meter/device_memory.h"

#include <stdlib.h>

struct rig {
    struct meter meter;
    struct channel *gpu;
    struct notices notices;
    int notices_shown;
    pthread_t thread;
    const double *levels_gb; /* one for each reading; the last, before a negative one, stays */
    atomic_bool done;
    _Atomic double level_gb;
};

static void count_notice(void *context, const char *text)
{
    assert_non_null(strstr(text, "still in use"));
    ((struct rig *)context)->notices_shown++;
}

static void report(struct rig *rig, double gb)
{
    rig->level_gb = gb;
    channel_vitals(rig->gpu, (struct vitals){clock_now(), NAN, NAN, NAN, gb, NULL});
}

static void *play(void *context)
{
    struct rig *rig = context;

    for (const double *level = rig->levels_gb; !rig->done; level += !(level[1] < 0)) {
        report(rig, *level);
        sleep_for(100 * MILLISECOND);
    }
    return NULL;
}

/* The memory in use when the wait ended. */
static double await_release(const double *levels_gb, nanos patience, int notices)
{
    static const struct source_type type = {.name = "scripted"};
    struct rig rig = {.levels_gb = levels_gb, .notices = {count_notice, &rig}};
    struct source *source = source_new(&type, NULL, &rig.meter.settings);

    rig.gpu = source_channel(source, &(struct channel){.id = "GPU-0", .boundary = BOUNDARY_GPU});
    ARRAY_PUSH(rig.meter.sources, source);
    ARRAY_PUSH(rig.meter.channels, rig.gpu);
    report(&rig, levels_gb[0]);
    assert_int_equal(pthread_create(&rig.thread, NULL, play, &rig), 0);
    meter_await_release(&rig.meter, patience, &rig.notices);

    double gb = rig.level_gb;
    rig.done = true;
    pthread_join(rig.thread, NULL);
    meter_close(&rig.meter);
    assert_int_equal(rig.notices_shown, notices);
    return gb;
}

static void waits_through_a_late_and_slow_fall(void **state)
{
    static const double levels[] = {70, 70, 70, 70, 70, 70, 70, 70, 70, 70, 65,
                                    60, 55, 50, 45, 40, 30, 20, 10, 5,  -1};
    (void)state;
    assert_true(await_release(levels, 60 * SECOND, 0) == 5);
}

static void gives_up_on_memory_that_stays(void **state)
{
    (void)state;
    await_release((const double[]){70, -1}, SECOND, 1);
}

static void an_empty_device_need_not_fall(void **state)
{
    (void)state;
    await_release((const double[]){0.5, -1}, 60 * SECOND, 0);
}

static void does_not_wait_without_a_reading_of_memory(void **state)
{
    (void)state;
    await_release((const double[]){NAN, -1}, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_through_a_late_and_slow_fall),
        cmocka_unit_test(gives_up_on_memory_that_stays),
        cmocka_unit_test(an_empty_device_need_not_fall),
        cmocka_unit_test(does_not_wait_without_a_reading_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
