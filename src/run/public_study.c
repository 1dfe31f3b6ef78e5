#include "base/secret.h"
#include "base/text.h"
#include "meter/spec.h"
#include "run/server_record.h"
#include "run/variant.h"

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

static json_t *public_url(const struct url *url)
{
    struct buffer shown = {0};

    url_show(url, &shown);

    json_t *text = json_text(buffer_slice(&shown));
    buffer_free(&shown);
    return text;
}

/* One text, or a list for replicas. */
static json_t *public_base_url(const struct study *study)
{
    if (!study->other_urls.count)
        return public_url(&study->url);

    json_t *list = json_pack("[o]", public_url(&study->url));
    for (size_t i = 0; i < study->other_urls.count; i++)
        json_array_append_new(list, public_url(&study->other_urls.items[i]));
    return list;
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

    for (const struct option *key = study_keys; key->name; key++)
        json_object_set_new(shown, key->name,
                            json_deep_copy(json_object_get(study->values, key->name)));
    json_object_set_new(shown, "base_url", public_base_url(study));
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
