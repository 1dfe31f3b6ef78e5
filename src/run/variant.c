#include "run/variant.h"

#include "base/file.h"
#include "base/host.h"
#include "base/secret.h"
#include "base/text.h"
#include "results/fields.h"
#include "run/fingerprint.h"
#include "run/server_record.h"

#include <stdlib.h>

/* Any header may be a credential, so no value is kept. A digest shows a change, except where the
 * name says that it is a secret, which may be renewed in mid-run. */
static void mask_header(const char *line, struct buffer *out)
{
    struct slice value = slice_of(line), name = slice_split(&value, ':');

    buffer_add_slice(out, name);
    buffer_add_text(out, secret_by_name(name) ? ": " SECRET_MASK : ": sha256:");
    if (!secret_by_name(name))
        text_add_digest(out, slice_trim(value), 8);
}

static void mask_list(json_t *list, void (*mask)(const char *, struct buffer *))
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct buffer masked = {0};

        mask(json_string_value(json_array_get(list, i)), &masked);
        json_array_set_new(list, i, json_text(buffer_slice(&masked)));
        buffer_free(&masked);
    }
}

static void mask_url(json_t *text)
{
    struct buffer shown = {0};
    struct error ignored;
    struct url url;

    if (!json_is_string(text) || !url_parse(json_string_value(text), &url, &ignored))
        return;
    url_show(&url, &shown);
    json_string_set(text, shown.data);
    buffer_free(&shown);
}

static void mask_members(json_t *value)
{
    const char *key = NULL;
    json_t *member = NULL;

    for (size_t i = 0; i < json_array_size(value); i++)
        mask_members(json_array_get(value, i));
    json_object_foreach(value, key, member)
    {
        if (json_is_string(member) && secret_by_name(slice_of(key))) {
            secret_register(slice_of(json_string_value(member)));
            json_string_set(member, SECRET_MASK);
        }
        mask_members(member);
    }
}

/* Each with the keys in which it differs from the study. */
static json_t *public_phases(const struct study *study)
{
    json_t *list = json_array();

    for (size_t i = 0; i < study->phases.count; i++) {
        const struct phase *phase = &study->phases.items[i];
        json_t *shown = json_pack("{ss}", "name", phase->name);

        for (const struct option *key = study_keys; key->name; key++) {
            json_t *value = json_object_get(phase->values, key->name);

            if ((key->traits & KEY_PHASE) &&
                !json_same(value, json_object_get(study->values, key->name)))
                json_object_set(shown, key->name, value);
        }
        json_array_append_new(list, shown);
    }
    return list;
}

json_t *variant_public_study(const struct study *study)
{
    json_t *shown = json_object();
    struct buffer url = {0};

    for (const struct option *key = study_keys; key->name; key++)
        json_object_set_new(shown, key->name,
                            json_deep_copy(json_object_get(study->values, key->name)));
    url_show(&study->url, &url);
    json_put_text(shown, "base_url", url.data);
    buffer_free(&url);
    mask_url(json_object_get(shown, "metrics_url"));
    if (strcmp(study->is.api_key_env, "OPENAI_API_KEY") != 0 && !getenv(study->is.api_key_env))
        json_put_text(shown, "api_key_env", SECRET_MASK); /* it may be the key itself */
    mask_list(json_object_get(shown, "headers"), mask_header);
    mask_list(json_object_get(shown, "power"), meter_show_spec);
    mask_members(json_object_get(shown, "extra_body"));
    if (study->phases.items[0].name)
        json_object_set_new(shown, "phase", public_phases(study));
    return shown;
}

static void add_fixed_keys_of(const struct phase *phase, json_t *conditions)
{
    struct buffer name = {0};

    for (const struct option *key = study_keys; key->name; key++) {
        if (!(key->traits & KEY_FIXED) || !(key->traits & KEY_PHASE))
            continue;
        buffer_clear(&name);
        buffer_printf(&name, "%s of the phase %s", key->name, phase->name);
        json_object_set(conditions, name.data, json_object_get(phase->values, key->name));
    }
    buffer_free(&name);
}

json_t *variant_fixed_keys(const struct study *study, const struct inputs *inputs)
{
    json_t *shown = variant_public_study(study), *conditions = json_object();

    for (const struct option *key = study_keys; key->name; key++)
        if (key->traits & KEY_FIXED)
            json_object_set(conditions, key->name, json_object_get(shown, key->name));
    for (size_t i = 0; i < study->phases.count && study->phases.items[i].name; i++)
        add_fixed_keys_of(&study->phases.items[i], conditions);
    json_put_text(conditions, "the prompts' content", inputs->prompts.digest);
    if (inputs->replay.arrivals.count)
        json_put_text(conditions, "the trace's content", inputs->replay.digest);
    server_add_conditions(study, conditions);
    json_decref(shown);
    return conditions;
}

/* An id's part before a slash is the address of an exporter, which may move. */
static json_t *sensor_fingerprints(const json_t *sensors)
{
    json_t *list = json_array();

    for (size_t i = 0; i < json_array_size(sensors); i++) {
        const json_t *sensor = json_array_get(sensors, i);
        const char *name = json_get_text(sensor, "name"), *driver = json_get_text(sensor, "driver");

        if (json_get_bool(sensor, "counted"))
            json_array_append_new(list,
                                  json_sprintf("%s %s%s%s%s%s", json_get_text(sensor, "source"),
                                               path_last_part(json_get_text(sensor, "id")),
                                               name ? " " : "", name ? name : "",
                                               driver ? " driver " : "", driver ? driver : ""));
    }
    return list;
}

static json_t *all_conditions(const struct bench *bench, const json_t *fixed_keys,
                              const json_t *meter)
{
    json_t *conditions = json_copy((json_t *)fixed_keys), *facts = bench->probe.identity.facts;

    json_put_text(conditions, "model", bench->probe.model);
    json_object_set(conditions, "origin", json_object_get(bench->labels, "origin"));
    json_object_set(conditions, "the server's engine", json_object_get(facts, "engine"));
    json_object_set(conditions, "the server's engine_version",
                    json_object_get(facts, "engine_version"));
    json_object_set(conditions, "the server's quant", json_object_get(facts, "quant"));
    json_object_set(conditions, "the server's weights", json_object_get(facts, "weights"));
    json_object_set(conditions, "the server's slots", json_object_get(facts, "slots"));
    json_object_set(conditions, "the fields that the server refuses", bench->probe.refused);
    json_object_set_new(conditions, "the metered device (power)",
                        sensor_fingerprints(json_object_get(meter, "sensors")));
    return conditions;
}

static void detect_hardware(json_t *detected, const json_t *sensors)
{
    long long devices = 0;

    for (size_t i = 0; i < json_array_size(sensors); i++) {
        const json_t *sensor = json_array_get(sensors, i);
        const char *boundary = json_get_text(sensor, "boundary");

        if (!json_get_bool(sensor, "counted") ||
            (strcmp(boundary, "gpu") != 0 && strcmp(boundary, "soc") != 0 &&
             strcmp(boundary, "module") != 0))
            continue;
        if (!devices++)
            json_object_set(detected, "hardware", json_object_get(sensor, "name"));
        json_put_integer(detected, "devices", devices);
    }
}

static json_t *make_labels(const struct bench *bench, const json_t *meter, const json_t *client)
{
    static const char *const settable[] = {"model_label", "engine", "engine_version", "hardware",
                                           "devices",     "quant",  "topology",       "nodes"};
    json_t *labels = json_object(), *detected = json_object();
    const char *model = bench->probe.model ? bench->probe.model : bench->study->is.model;

    json_object_update(detected, bench->probe.identity.facts);
    bool simulated = json_get_bool(meter, "simulated") ||
                     !strcmp(json_get_text_or(detected, "engine", ""), MOCK_ENGINE);

    json_put_text(detected, "model_label", model);
    detect_hardware(detected, json_object_get(meter, "sensors"));
    json_put_text(labels, "model", model);
    for (size_t i = 0; i < COUNT_OF(settable); i++) {
        json_t *value = json_object_get(bench->study->values, settable[i]);

        value = json_known(value) ? value : json_object_get(detected, settable[i]);
        json_object_set(labels, settable[i], value ? value : json_null());
    }
    json_put_text(labels, "origin", simulated ? "simulated" : "measured");
    json_object_set(labels, "power_source", json_object_get(meter, "power_source"));
    json_object_set(labels, "power_boundary", json_object_get(meter, "power_boundary"));
    json_object_set(labels, "host", json_object_get(client, "host"));
    json_decref(detected);
    return labels;
}

static void warn_of_wrong_label(const struct bench *bench, const char *key)
{
    const char *given = json_get_text(bench->study->values, key);
    const char *found = json_get_text(bench->probe.identity.facts, key);

    if (given && found && !strcasestr(given, found) && !strcasestr(found, given))
        notify(&bench->observer->notices,
               "the study's %s is \"%s\", but the server says \"%s\"; both are recorded", key,
               given, found);
}

/* The fields that a variant keeps from one start of its server to the next. */
static const char *const lasting[] = {"idle_power_w",
                                      "status",
                                      "reason",
                                      "study",
                                      "command",
                                      "env",
                                      "fit_group",
                                      "n_launches",
                                      "load_time_s",
                                      "log",
                                      "log_lines",
                                      "crashes",
                                      "perplexity",
                                      "perplexity_method",
                                      "perplexity_window",
                                      "perplexity_samples",
                                      "perplexity_tokens",
                                      "perplexity_error_pct",
                                      "perplexity_basis",
                                      "perplexity_note",
                                      "perplexity_asked"};

void variant_describe(struct bench *bench, const json_t *fixed_keys)
{
    json_t *meter = meter_describe(&bench->meter), *client = host_describe();
    json_t *server = json_object();
    json_t *model = bench->probe.model
                        ? (json_t *)identity_model(&bench->probe.identity, bench->probe.model)
                        : NULL;

    warn_of_wrong_label(bench, "engine");
    warn_of_wrong_label(bench, "engine_version");
    bench->labels = make_labels(bench, meter, client);
    json_object_update(server, bench->probe.identity.facts);
    json_object_set(server, "model", model ? model : json_null());
    json_object_set(server, "refused_fields", bench->probe.refused);
    bench->variant = json_pack("{ss}", "name", bench->study->variant);
    json_object_update(bench->variant, bench->labels);
    json_object_update_new(bench->variant,
                           json_pack("{s[]sisisssosOsoso}", "cuts", "unmeasured_requests", 0,
                                     "unmeasured_tokens", 0, "tokdyno_version", TOKDYNO_VERSION,
                                     "server", server, "sensors", json_object_get(meter, "sensors"),
                                     "client", client, "conditions",
                                     all_conditions(bench, fixed_keys, meter)));
    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        json_object_set_new(bench->variant, lasting[i], json_null());
    json_object_set_new(bench->variant, "crashes", json_array());
    json_object_set_new(bench->variant, "fingerprint",
                        bench->target.client ? fingerprint_take(bench) : json_null());
    json_decref(meter);
}

static void add_condition(struct buffer *out, const json_t *value)
{
    size_t before = out->length;

    json_write_plain(out, value);
    if (out->length == before)
        buffer_add_text(out, "none");
}

bool variant_check_resume(const json_t *now, const json_t *stored, const char *folder,
                          struct error *error)
{
    json_t *then = json_copy(json_object_get(stored, "conditions"));
    struct buffer change = {0};
    const char *name = NULL;
    json_t *value = NULL;

    if (then) { /* a key that came with a later version had its default */
        options_fill(study_keys, then);
        json_object_update_missing_new(then, json_pack("{sn}", "the server's command"));
    }
    json_object_foreach((json_t *)now, name, value)
    {
        /* A condition that the folder does not know of is a new phase's, or a later version's. */
        if (change.length || !json_object_get(then, name) ||
            json_same(json_object_get(then, name), value))
            continue;
        if (strcmp(json_get_text_or(stored, "name", ""), "default") != 0)
            buffer_printf(&change, "in the variant %s, ", json_get_text_or(stored, "name", ""));
        buffer_printf(&change, "%s was ", name);
        add_condition(&change, json_object_get(then, name));
        buffer_add_text(&change, " and is now ");
        add_condition(&change, value);
    }
    json_decref(then);

    bool same = !change.length ||
                fail(error, EXIT_USAGE,
                     "%s holds cells of another measurement: %.600s; put that back to go on, or "
                     "choose another folder with --name or --out",
                     folder, change.data);
    buffer_free(&change);
    return same;
}

void variant_inherit(struct bench *bench, const json_t *stored)
{
    /* Those of a phase that is left out now still bind it. */
    json_object_update_missing(json_object_get(bench->variant, "conditions"),
                               json_object_get(stored, "conditions"));
    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        if (json_known(json_object_get(stored, lasting[i])))
            json_object_set_new(bench->variant, lasting[i],
                                json_deep_copy(json_object_get(stored, lasting[i])));
    bench->target.unmeasured_requests += json_get_integer(stored, "unmeasured_requests");
    bench->target.unmeasured_tokens += json_get_integer(stored, "unmeasured_tokens");
}

void variant_recall(struct bench *bench, const json_t *stored)
{
    bench->variant = json_deep_copy(stored);
    bench->labels = json_object();
    for (const struct field *field = cell_fields; field->name; field++)
        if (field->role == ROLE_LABEL || !strcmp(field->name, "host"))
            json_object_set(bench->labels, field->name, json_object_get(stored, field->name));
}

void variant_count_unmeasured(struct bench *bench)
{
    json_put_integer(bench->variant, "unmeasured_requests", bench->target.unmeasured_requests);
    json_put_integer(bench->variant, "unmeasured_tokens", bench->target.unmeasured_tokens);
}
