#include "run/claims.h"

static const char *word_at(const struct study *variant, size_t index)
{
    return json_string_value(json_array_get(variant->server.command, index));
}

static bool command_mentions(const struct study *variant, const char *text)
{
    for (size_t i = 0; word_at(variant, i); i++)
        if (strstr(word_at(variant, i), text))
            return true;
    return false;
}

/* The study's model files include a draft model. */
static const char *loaded_file(const struct study *variant)
{
    for (size_t i = 1; word_at(variant, i); i++) {
        const char *before = word_at(variant, i - 1);
        bool is_draft = *before == '-' && (strstr(before, "draft") || !strcmp(before, "-md"));

        if (!is_draft && json_list_has(variant->model_files, word_at(variant, i)))
            return word_at(variant, i);
    }
    return NULL;
}

static json_t *list_once(const char *const *names, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        if (names[i] && *names[i] && !json_list_has(list, names[i]))
            json_array_append_new(list, json_text(slice_of(names[i])));
    return list;
}

/* Devices that the server leaves idle give no label, and that is how a fallback to the CPU looks.
 * A host's processor names the device only where the two are one chip. */
static void take_fingerprint(json_t *claims, const json_t *fingerprint)
{
    const json_t *devices = json_object_get(fingerprint, "devices");
    const char *name = json_get_text(json_array_get(devices, 0), "name");
    const char *cpu =
        json_get_text_or(json_array_get(json_object_get(fingerprint, "hosts"), 0), "cpu", "");

    for (size_t i = 1; name && i < json_array_size(devices); i++)
        if (strcmp(name, json_get_text_or(json_array_get(devices, i), "name", "")) != 0)
            return;
    json_put_text(claims, "hardware", slice_starts(slice_of(cpu), "Apple M") ? cpu : name);
    if (name && !json_get_integer(claims, "devices"))
        json_put_integer(claims, "devices", (long long)json_array_size(devices));
}

json_t *claims_of_variant(const struct study *variant, const json_t *record)
{
    static const char *const labels[] = {"hardware", "engine",  "quant",
                                         "topology", "devices", "nodes"};
    const json_t *source = record ? record : variant->values;
    const char *const models[] = {
        loaded_file(variant), variant->server.weights,
        json_get_text(json_object_get(json_object_get(record, "server"), "model"), "root"),
        variant->is.model_label, json_get_text(source, "model")};
    json_t *claims = json_pack("{sosb}", "models", list_once(models, COUNT_OF(models)), "is_served",
                               record != NULL);

    for (size_t i = 0; i < COUNT_OF(labels); i++)
        json_object_set(claims, labels[i], json_object_get(source, labels[i]));
    if (!json_get_text(claims, "hardware"))
        take_fingerprint(claims, json_object_get(record, "fingerprint"));
    return claims;
}

/* llama.cpp splits the rows of matrices, Qualcomm's compiler slices as it likes, and SGLang's
 * data-parallel attention has fewer ranks than its name says. Other engines get their chance. */
static bool splits_by_head(const struct study *variant)
{
    static const char *const engines[] = {"vllm", "sglang", "mlx", "mlx-lm", "mlx_lm.server"};
    static const char *const exceptions[] = {"llama-server", "llama.cpp", "--split-mode", "qaic",
                                             "dp-attention"};
    bool splits = !variant->is.engine;

    for (size_t i = 0; i < COUNT_OF(engines); i++)
        splits = splits || slice_is_any_case(slice_of(variant->is.engine), engines[i]);
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        splits = splits && !command_mentions(variant, exceptions[i]);
    return splits;
}

json_t *claims_of_split(const struct study *variant)
{
    const char *topology = variant->is.topology, *file = loaded_file(variant);
    /* Beside weights, `model` is only what the server answers to. */
    const char *const models[] = {file, variant->server.weights, variant->is.model_label,
                                  file || variant->server.weights ? NULL : variant->is.model};

    if (!variant->server.command || !topology || !splits_by_head(variant))
        return NULL;
    /* Only a recipe is sure to make tensor ranks of "ep8". */
    if (!strcasestr(topology, "tp") && !(variant->server.recipe && strcasestr(topology, "ep")))
        return NULL;
    return json_pack("{sossss*}", "models", list_once(models, COUNT_OF(models)), "topology",
                     topology, "engine", variant->is.engine);
}
