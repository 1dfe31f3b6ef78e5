#include "results/formats/serving.h"

#include "results/fields.h"

#include <math.h>
#include <stdio.h>

void serving_put_load(json_t *cell, const char *arrivals)
{
    bool has_rate = json_get_number(cell, "rate") > 0;
    bool has_users = json_get_integer(cell, "concurrency") > 0;

    json_put_text(cell, "load", has_rate ? "rate" : has_users ? "closed" : "burst");
    if (has_rate)
        json_put_text(cell, "arrivals", arrivals);
    else if (!has_users)
        json_object_set(cell, "concurrency", json_object_get(cell, "n_requests"));
}

void serving_put_gamma_load(json_t *cell, double burstiness)
{
    char gamma[48];

    snprintf(gamma, sizeof gamma, "gamma %g", burstiness);
    serving_put_load(cell, isnan(burstiness) ? "even" : burstiness == 1 ? "Poisson" : gamma);
}

void serving_put_trace_load(json_t *cell)
{
    json_put_text(cell, "load", "trace");
    json_put_text(cell, "arrivals", "trace");
}

void serving_put_requests(json_t *cell, double succeeded)
{
    if (!isnan(succeeded))
        json_put_integer(cell, "n_requests",
                         llround(succeeded) + json_get_integer(cell, "n_errors"));
}

void serving_put_decode_speed(json_t *cell)
{
    double tpot = json_get_number(cell, "tpot_p50_ms");

    if (tpot > 0)
        json_put_number(cell, "decode_tok_s_p50", 1e3 / tpot);
}

void serving_take_latency(struct entry *entry, const char *pattern, const char *const names[5],
                          const char *ours, double to_ms, json_t *cell)
{
    static const char *const parts[] = {"mean", "p50", "p90", "p99", "max"};
    const char *star = strchr(pattern, '*');
    char from[128], to[32];

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        snprintf(from, sizeof from, "%.*s%s%s", (int)(star - pattern), pattern, names[i], star + 1);
        snprintf(to, sizeof to, "%s_%s_ms", ours, parts[i]);
        /* These tools write 0 for a latency that they could not measure. */
        if (entry_number(entry, from) > 0)
            entry_take_field(entry, from, field_find(cell_fields, to), to_ms, cell);
    }
}

json_t *serving_settings(struct entry *entry, const char *const *names)
{
    json_t *settings = json_object();

    for (; *names; names++)
        if (entry_text(entry, *names))
            json_put_text(settings, *names, entry_text(entry, *names));
    return settings;
}
