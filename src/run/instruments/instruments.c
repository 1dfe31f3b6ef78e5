#include "run/instruments/instruments.h"

#include "base/os/interrupt.h"
#include "meter/device_memory.h"
#include "meter/kept_source.h"
#include "meter/spec.h"
#include "meter/trials/gauge_period.h"
#include "run/instruments/busy_energy.h"
#include "run/instruments/devices.h"
#include "window/figures/figures.h"

#include <stdlib.h>

/* With a sensor that reaches less far, the edges of a window cost well under 1% as they are. */
#define LONG_REACH (SECOND / 2)

/* Without load around its window, a gauge needs more readings to outweigh the edges. */
enum { UNPADDED_PERIODS = 20 };

void instruments_begin_run(const struct study *study)
{
    const struct settings *is = &study->is;

    kept_source_allow();
    if (!study->server.command || is->powermetrics_file ||
        !(meter_is_automatic(is->power) || json_list_has(is->power, "powermetrics")))
        return;

    json_t *specs = json_pack("[s]", "powermetrics");
    struct error told_later; /* by instruments_open, which tries again */
    struct meter meter;

    meter_open(&meter, specs, &(struct meter_settings){0}, &told_later);
    meter_close(&meter);
    json_decref(specs);
}

void instruments_end_run(void)
{
    kept_source_release();
}

/* Enough to reach every replica, and every GPU of a data-parallel server. More might crash a server
 * before the warm-up could find the level that it bears. */
static long long trial_concurrency(const struct instruments *instruments)
{
    long long devices = 0;

    for (size_t i = 0; i < instruments->meter.channels.count; i++)
        devices += boundary_is_accelerator(instruments->meter.channels.items[i]->boundary) &&
                   !use_is_ruled_out(instruments->meter.channels.items[i]->use);
    return later(devices, (long long)instruments->deployment->count);
}

static bool send_trial_load(void *context, nanos duration, struct error *error)
{
    struct instruments *instruments = context;
    nanos until = clock_now() + duration;

    return deployment_exercise(instruments->deployment, trial_concurrency(instruments),
                               UNMEASURED_TOKENS, duration, error) &&
           interrupt_sleep_until(until, error); /* a server that fails must not be hammered */
}

static struct exercise trial_load(struct instruments *instruments)
{
    return (struct exercise){instruments->deployment->study->is.warmup ? send_trial_load : NULL,
                             instruments};
}

static bool open_mock_sensor(struct instruments *instruments, const struct meter_settings *settings,
                             struct error *error)
{
    const struct url *url = &instruments->deployment->study->url;
    json_t *specs = json_pack("[o]", json_sprintf("prometheus:%s://%s/metrics",
                                                  url->secure ? "https" : "http", url->authority));
    bool opened = meter_open(&instruments->meter, specs, settings, error);

    json_decref(specs);
    return opened || error->code != EXIT_INTERRUPTED; /* it may have been started without one */
}

static bool open_meter(struct instruments *instruments, struct error *error)
{
    const struct deployment *deployment = instruments->deployment;
    const struct settings *is = &deployment->study->is;
    const struct notices *notices = &instruments->hooks->notices;
    bool automatic = meter_is_automatic(is->power), local = !deployment_remote_host(deployment);

    if (json_list_has(is->power, "none"))
        return true;
    if (automatic && !local) {
        notify(notices,
               "the server is on another host, so energy is not measured; run `tokdyno meter "
               "--listen` there and pass --power prometheus:URL");
        return true;
    }
    announce_step(instruments->hooks, "starting the meter");
    for (size_t i = 0; local && i < deployment_count_classes(deployment); i++)
        for (size_t j = 0; j < deployment->count; j++)
            processes_behind_port(
                (int)strtol(study_server_url(study_class(deployment->study, i), j)->port, NULL, 10),
                &instruments->server_processes);

    struct meter_settings settings = {is->powermetrics_file,
                                      is->sysfs,
                                      is->ca_file,
                                      instruments->server_processes.items,
                                      instruments->server_processes.count,
                                      *notices};
    if (automatic &&
        !strcmp(json_get_text_or(deployment_probe(deployment)->identity.facts, "engine", ""),
                MOCK_ENGINE))
        return deployment_is_spread(deployment) || /* whose simulated sensors would pass for one */
               open_mock_sensor(instruments, &settings, error);
    if (!meter_open(&instruments->meter, is->power, &settings, error))
        return false;
    if (automatic && !meter_is_on(&instruments->meter))
        notify(notices,
               "no power meter was found, so energy is not measured; see `tokdyno doctor`");
    return automatic ? devices_choose(&instruments->meter, trial_load(instruments),
                                      instruments->hooks, error)
                     : devices_check_named(&instruments->meter, &instruments->server_processes,
                                           trial_load(instruments), instruments->hooks, error);
}

bool instruments_open(struct instruments *instruments, struct error *error)
{
    instruments->idle_watts = NAN;
    monitor_open(&instruments->monitor, instruments->deployment, &instruments->hooks->notices);
    return open_meter(instruments, error) &&
           (meter_is_on(&instruments->meter) ||
            !study_seeks_least_energy(instruments->deployment->study) ||
            fail(error, EXIT_ENVIRONMENT,
                 "a search for the least energy needs a meter; name one with --power"));
}

void instruments_close(struct instruments *instruments)
{
    monitor_close(&instruments->monitor);
    meter_close(&instruments->meter);
    free(instruments->server_processes.items);
    *instruments = (struct instruments){instruments->deployment, instruments->hooks};
}

/* The longest that a cell's window may be, as far as the study tells. */
static nanos longest_window(const struct study *study)
{
    nanos longest = 0;

    for (size_t i = 0; i < study->phases.count; i++) {
        const struct phase *phase = &study->phases.items[i];

        longest = later(longest,
                        phase_chose(phase, "duration_s")     ? from_seconds(phase->is.duration_s)
                        : phase_chose(phase, "min_window_s") ? from_seconds(phase->is.min_window_s)
                                                             : LONGEST_GROWN_WINDOW);
    }
    return longest;
}

/* No window of the study will be long enough for the meter, so waiting for it cures nothing. */
static bool is_too_slow(const struct instruments *instruments)
{
    return LEAST_PERIODS * meter_timing(&instruments->meter).resolution >
           later(LONGEST_GROWN_WINDOW, longest_window(instruments->deployment->study));
}

static bool try_gauges(struct instruments *instruments, struct error *error)
{
    const struct notices *notices = &instruments->hooks->notices;
    nanos window = longest_window(instruments->deployment->study);

    if (!gauge_trial_is_due(&instruments->meter) ||
        (!window && !instruments->deployment->study->is.warmup))
        return true;
    announce_step(instruments->hooks, "finding how often the meter updates");
    if (!gauge_trial_run(&instruments->meter, trial_load(instruments), window, error))
        return false;
    deployment_close_connections(instruments->deployment);
    if (window && meter_timing(&instruments->meter).is_unseen)
        notify(notices, "the meter has not shown how often it updates, so energy is invalid until "
                        "it does; check that its reading follows the load");
    return true;
}

static void tell_of_slow_sensor(const struct instruments *instruments)
{
    const struct phase *phase = &instruments->deployment->study->phases.items[0];
    double period_s = to_seconds(meter_timing(&instruments->meter).resolution);
    nanos grown = instruments_min_window(instruments, phase);

    if (is_too_slow(instruments))
        notify(&instruments->hooks->notices,
               "the meter's period is %.3g s, which is too long for energy; make it update faster, "
               "or pass --min-window-s %.0f",
               period_s, USUAL_PERIODS * ceil(period_s));
    else if (grown > 2 * from_seconds(phase->is.min_window_s) && !phase->is.requests &&
             !phase_chose(phase, "duration_s"))
        notify(&instruments->hooks->notices,
               "the meter's period is %.3g s, so each window is lengthened to %.0f s", period_s,
               to_seconds(grown));
}

static bool measure_idle(struct instruments *instruments, nanos length, struct error *error)
{
    struct meter_timing timing = meter_timing(&instruments->meter);
    /* Within one of a counter's intervals, the interval before does not bear on the reading. */
    bool fits_interval = !timing.has_gauge && length < timing.resolution;
    nanos lead = fits_interval ? timing.resolution : timing.reach_before;
    struct reading reading;
    char why[DOUBT_SIZE];

    announce_step(instruments->hooks, "measuring idle power");

    /* A device stays at high clocks for a while after work, so only the second half counts. */
    nanos from = clock_now() + later(length / 2, lead);
    nanos until = from + length / 2;
    if (!interrupt_sleep_until(until, error))
        return false;
    meter_read(&instruments->meter, from, until, &reading);
    records_unref(reading.sensors);
    reading.stuck_sensor = NULL; /* at rest, as it should be */
    if (reading.fault[0] || reading_is_stale(&reading, why)) {
        notify(&instruments->hooks->notices, "idle power is unknown: %s",
               reading.fault[0] ? reading.fault : why);
        return true;
    }
    instruments->idle_watts = reading.joules / to_seconds(until - from);
    instruments->idle_error_watts = reading.error_joules / to_seconds(until - from);
    return true;
}

bool instruments_calibrate(struct instruments *instruments, struct error *error)
{
    nanos length = from_seconds(instruments->deployment->study->is.idle_seconds);

    if (!meter_is_on(&instruments->meter))
        return true;
    if (!try_gauges(instruments, error))
        return false;
    tell_of_slow_sensor(instruments);
    return !length || is_too_slow(instruments) || !isnan(instruments->idle_watts) ||
           measure_idle(instruments, length, error);
}

/* Batches around a schedule or sessions would be a heavier load than its own. */
static bool can_be_padded(const struct instruments *instruments, const struct phase *phase)
{
    return instruments->deployment->study->is.warmup && !json_array_size(phase->is.idle_gap_s) &&
           !phase_is_scheduled(phase) && !phase->is.sessions;
}

nanos instruments_min_window(const struct instruments *instruments, const struct phase *phase)
{
    struct meter_timing timing = meter_timing(&instruments->meter);
    nanos asked = from_seconds(phase->is.min_window_s);
    nanos needed = timing.has_gauge && !can_be_padded(instruments, phase)
                       ? UNPADDED_PERIODS * later(timing.resolution, LONG_REACH)
                       : USUAL_PERIODS * timing.resolution;

    if (phase_chose(phase, "min_window_s") ||
        LEAST_PERIODS * timing.resolution > LONGEST_GROWN_WINDOW)
        return asked;
    return later(asked, earlier(needed, LONGEST_GROWN_WINDOW));
}

struct padding instruments_padding(const struct instruments *instruments, const struct phase *phase)
{
    struct meter_timing timing = meter_timing(&instruments->meter);

    /* A window of 0 asks for single batches as they come. */
    if (!can_be_padded(instruments, phase) || timing.reach_before < LONG_REACH ||
        !instruments_min_window(instruments, phase) || is_too_slow(instruments))
        return (struct padding){0, 0};
    return (struct padding){timing.reach_before, timing.reach_after};
}

static double steady_joules(const struct meter *meter, const struct window *window)
{
    struct span steady = steady_span(window);
    struct reading reading = {0};
    char why[DOUBT_SIZE];

    if (!steady.until)
        return NAN;
    meter_read(meter, steady.from, steady.until, &reading);
    records_unref(reading.sensors);
    return reading.fault[0] || reading_is_short(&reading, steady.until - steady.from, why)
               ? NAN
               : reading.joules;
}

static struct records *observe_energy(struct instruments *instruments, const struct window *window,
                                      struct window_energy *energy)
{
    struct meter *meter = &instruments->meter;
    struct reading reading = {0};
    char why[DOUBT_SIZE];

    meter_read(meter, window->start, window->end, &reading);
    reading.error_joules = fmax(reading.error_joules, busy_sampling_error(meter, window));
    *energy = (struct window_energy){
        .is_metered = true,
        .joules = reading.joules,
        .error_joules = reading.error_joules,
        .sampled_watts = reading.sampled_watts,
        .idle_watts = instruments->idle_watts,
        .idle_error_watts = instruments->idle_error_watts,
        .resolution = reading.resolution,
        .method = reading.method,
        .throttled_by = reading.throttled_by,
        .temperature_c = reading.temperature_c,
        .clock_mhz = reading.clock_mhz,
    };
    slice_copy(slice_of(reading.fault), energy->fault, sizeof energy->fault);
    if (reading_is_short(&reading, window->end - window->start, why))
        slice_copy(slice_of(why), energy->too_short, sizeof energy->too_short);
    if (reading_is_stale(&reading, why))
        slice_copy(slice_of(why), energy->stale, sizeof energy->stale);
    energy->devices = devices_survey(meter, window);
    if (window->batches)
        energy->busy = busy_energy_of(meter, window, &reading, instruments->idle_watts);
    energy->steady_joules = isnan(reading.joules) ? NAN : steady_joules(meter, window);
    if (energy->devices.unresponsive) /* so it was not the server's */
        instruments->idle_watts = NAN;
    return reading.sensors;
}

struct records *instruments_observe(struct instruments *instruments, struct observation *seen)
{
    const struct deployment *deployment = instruments->deployment;
    const struct meter *meter = &instruments->meter;
    nanos start = seen->window->start, end = seen->window->end;
    bool is_remote = !client_is_local(deployment->servers->target.client);
    double processes = instruments->monitor.process_gb;
    struct records *sensors = NULL;

    seen->energy.is_metered = meter_is_on(meter);
    if (meter_is_on(meter) && end > start)
        sensors = observe_energy(instruments, seen->window, &seen->energy);
    seen->energy.devices.study_devices = deployment->study->is.devices;
    seen->energy.devices.study_nodes = deployment->study->is.nodes;
    seen->energy.devices.remote_host = deployment_remote_host(deployment);
    seen->activity = instruments->monitor.activity;
    seen->gauges = instruments->monitor.gauges.items;
    seen->gauge_count = instruments->monitor.gauges.count;
    seen->memory =
        (struct memory_use){meter_device_memory(meter, start, end, is_remote), processes,
                            meter_host_memory(meter, start, end, is_remote || !isnan(processes))};
    return sensors;
}
