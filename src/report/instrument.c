#include "report/instrument.h"

#include "report/table.h"

#include <math.h>
#include <stdint.h>

enum { WIDEST_PROSE = 100 };

static void add_value(struct table *table, const json_t *value)
{
    double number = json_number_value(value);
    struct buffer text = {0};

    if (!json_known(value))
        buffer_add_text(&text, "unknown");
    else if (json_is_boolean(value))
        buffer_add_text(&text, json_is_true(value) ? "yes" : "no");
    else if (json_is_real(value)) /* three digits or more, and never an exponent */
        buffer_printf(&text, "%.*f",
                      number == 0 ? 0 : (int)fmax(0, fmin(6, 2 - floor(log10(fabs(number))))),
                      number);
    else
        json_write_plain(&text, value);
    table_add(table, "%s", text.length ? text.data : "none");
    buffer_free(&text);
}

static const json_t *member(const json_t *record, struct slice key)
{
    return json_object_getn(record, key.data, key.length);
}

/* A line for each of the keys, which are separated by spaces. */
static void add_pairs(const json_t *record, const char *keys, struct buffer *out)
{
    struct table table = {.columns = 2, .left_columns = 2};

    for (struct slice rest = slice_of(keys); rest.length;) {
        struct slice key = slice_split(&rest, ' ');

        table_add(&table, "%.*s", (int)key.length, key.data);
        add_value(&table, member(record, key));
    }
    table_write(&table, TABLE_PLAIN, SIZE_MAX, out);
    table_free(&table);
}

/* A column for each of the keys. */
static void add_rows(const json_t *records, const char *keys, size_t width, struct buffer *out)
{
    struct table table = {.left_columns = 1};

    if (!json_array_size(records))
        return;
    for (struct slice rest = slice_of(keys); rest.length; table.columns++) {
        struct slice key = slice_split(&rest, ' ');

        table_add(&table, "%.*s", (int)key.length, key.data);
    }
    for (size_t i = 0; i < json_array_size(records); i++)
        for (struct slice rest = slice_of(keys); rest.length;)
            add_value(&table, member(json_array_get(records, i), slice_split(&rest, ' ')));
    table_write(&table, TABLE_PLAIN, width, out);
    table_free(&table);
}

/* A paragraph for each line of the text. */
static void add_prose(const char *text, size_t width, struct buffer *out)
{
    width = width > WIDEST_PROSE ? WIDEST_PROSE : width < 20 ? 20 : width;
    for (struct slice rest = slice_of(text); rest.length;) {
        buffer_add_text(out, "  ");
        paragraph_write(slice_split(&rest, '\n'), TABLE_PLAIN, width - 2, "    ", out);
    }
}

void view_program_energy(const json_t *record, size_t width, struct buffer *out)
{
    buffer_add_text(out, "\nEnergy of the command\n");
    add_pairs(record,
              "energy_j avg_power_w wall_s energy_error_pct power_source power_boundary "
              "energy_valid flags origin exit_code",
              out);
    buffer_add_text(out, "\nSensors\n");
    add_rows(json_object_get(record, "sensors"), "sensor energy_j avg_power_w boundary counted",
             width, out);
    buffer_add_text(out, json_get_text(record, "notes") ? "\n" : "");
    add_prose(json_get_text_or(record, "notes", ""), width, out);
}

static void add_meters(const json_t *meters, size_t width, struct buffer *out)
{
    struct buffer line = {0};
    size_t working = 0;

    buffer_add_text(out, "Meters\n");
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        const json_t *sensors = json_object_get(meter, "sensors");

        working += json_get_bool(meter, "works");
        buffer_clear(&line);
        buffer_printf(&line, "%s: %s%s", json_get_text(meter, "source"),
                      json_get_text_or(meter, "reason", "works"),
                      json_get_bool(meter, "simulated") ? " (simulated)" : "");
        add_prose(line.data, width, out);
        add_rows(sensors, "id power_w method period_s boundary counted", width, out);
        buffer_add_text(out,
                        json_array_size(sensors) && i + 1 < json_array_size(meters) ? "\n" : "");
    }
    if (!working)
        add_prose("No meter works here, so a run measures speed alone unless --power names one, "
                  "such as prometheus:URL or cmd:COMMAND.",
                  width, out);
    buffer_free(&line);
}

static void add_server(const json_t *server, size_t width, struct buffer *out)
{
    const char *ignore_eos = json_get_text(server, "ignore_eos");

    buffer_add_text(out, "\nServer\n");
    add_pairs(server,
              "url engine engine_version model quant context_tokens slots generates streaming "
              "usage refused_fields ignore_eos chat_api completions_api",
              out);
    if (ignore_eos && strcmp(ignore_eos, "honoured") != 0)
        add_prose("This server cannot force an output length; run with --no-ignore-eos.", width,
                  out);
    else if (!ignore_eos && json_get_bool(server, "generates"))
        add_prose("A short reply gave no evidence on ignore_eos; a run flags any length that is "
                  "missed.",
                  width, out);
}

void view_doctor(const json_t *record, size_t width, struct buffer *out)
{
    const json_t *clock = json_object_get(record, "clock");

    add_meters(json_object_get(record, "meters"), width, out);
    buffer_add_text(out, "\nLimits\n");
    add_pairs(json_object_get(record, "limits"),
              "open_files local_port_range local_ports cores usable_cores", out);
    add_prose("Each stream takes one open file and one local port.", width, out);
    buffer_add_text(out, "\nClock\n");
    add_pairs(clock, "source resolution_ns kernel_stamps", out);
    if (!json_get_bool(clock, "kernel_stamps"))
        add_prose("Without the kernel's receive stamps, a token's time includes the client's own "
                  "delay; `tokdyno selfcheck` measures it.",
                  width, out);
    if (json_known(json_object_get(record, "server")))
        add_server(json_object_get(record, "server"), width, out);
}

void view_selfcheck(const json_t *record, size_t width, struct buffer *out)
{
    const json_t *streams = json_object_get(record, "streams");

    buffer_add_text(out, "Timing: measured minus true TTFT (simulated engine)\n");
    add_pairs(json_object_get(record, "timing"), "ttft_error_p50_ms ttft_error_p99_ms n_requests",
              out);
    buffer_add_text(out, "\nEnergy: measured against true (simulated sensors)\n");
    add_rows(json_object_get(record, "energy"),
             "sensor period_s true_error_pct energy_error_pct energy_valid", width, out);
    buffer_printf(out, "\nStreams: %lld events a second each (simulated engine)\n",
                  json_get_integer(streams, "events_per_stream_s"));
    add_rows(json_object_get(streams, "steps"),
             "streams cpu_us_per_event client_cpu_pct on_pace client_bound", width, out);
    buffer_add_char(out, '\n');
    add_prose(json_get_text(streams, "notes"), width, out);
}
