#include "study/read/study_table.h"

#include "base/memory.h"
#include "base/text/text.h"
#include "study/keys.h"
#include "study/read/modlearn_keys.h"
#include "study/read/placeholder.h"
#include "study/server_keys.h"

static bool refuse_unknown(const char *key, struct error *error)
{
    return fail(error, EXIT_USAGE,
                "unknown key \"%s\"%s; a placeholder of your own belongs in [matrix]", key,
                nearest_hint(key, "", key_nearest(key), "").text);
}

static bool is_checked_once_filled(const struct option *option, const json_t *value)
{
    return placeholders_in(value) && option->type != OPTION_WORDS &&
           !(option->traits & (KEY_COMMAND | KEY_VERBATIM | KEY_WHOLE));
}

static bool take_option(struct layer *layer, const struct option *option, const char *key,
                        const json_t *value, struct error *error)
{
    if (!option)
        return refuse_unknown(key, error);
    if (json_object_get(layer->values, option->name))
        return fail(error, EXIT_USAGE, "%s is set twice, under two names; keep one", option->name);
    if (option_take_value(option, value, layer->values, error))
        return true;
    if (is_checked_once_filled(option, value))
        return !json_object_set(layer->values, option->name, (json_t *)value);
    error_prefix(error, "%s", key);
    return false;
}

static bool take_key(struct layer *layer, const char *key, const json_t *value, struct error *error)
{
    return take_option(layer, key_find(key), key, value, error);
}

bool take_run_key(struct layer *layer, const char *key, const json_t *value, struct error *error)
{
    if (option_find(server_keys, slice_of(key)))
        return fail(error, EXIT_USAGE, "%s belongs in [server]; move it there", key);

    const struct option *foreign = option_find(modlearn_keys, slice_of(key));
    return take_option(layer, foreign ? foreign : key_find(key), key, value, error);
}

bool take_server_key(struct layer *layer, const char *key, const json_t *value, struct error *error)
{
    if (option_find(study_keys, slice_of(key)))
        return fail(error, EXIT_USAGE, "%s belongs in [run]; move it there", key);
    return take_key(layer, key, value, error);
}

static bool check_phase_key(const char *key, struct error *error)
{
    const struct option *option = key_find(key);

    if (!option)
        return refuse_unknown(key, error);
    return (option->traits & KEY_PHASE) ||
           fail(error, EXIT_USAGE, "%s holds for all phases; move it to [run] or [server]", key);
}

static bool take_pinned(struct layer *layer, const json_t *value, struct error *error)
{
    static const struct option pinned = {"pinned", OPTION_TEXTS};
    json_t *holder = json_object();
    bool taken = option_take_value(&pinned, value, holder, error);

    layer->pinned = json_incref(json_object_get(holder, pinned.name));
    json_decref(holder);
    for (size_t i = 0; taken && i < json_array_size(layer->pinned); i++) {
        const char *key = json_string_value(json_array_get(layer->pinned, i));

        taken = check_phase_key(key, error);
        if (taken)
            json_array_set_new(layer->pinned, i, json_string(key_find(key)->name));
    }
    if (!taken)
        error_prefix(error, "pinned");
    return taken;
}

bool take_phase_key(struct layer *layer, const char *key, const json_t *value, struct error *error)
{
    if (!strcmp(key, "pinned"))
        return take_pinned(layer, value, error);
    return (!strcmp(key, "name") || check_phase_key(key, error)) &&
           take_key(layer, key, value, error);
}

bool take_class_key(struct layer *layer, const char *key, const json_t *value, struct error *error)
{
    static const struct option weight = {"weight", OPTION_NUMBER, .least = 1e-6, .most = 1e9};
    const struct option *option = strcmp(key, weight.name) ? key_find(key) : &weight;

    if (!strcmp(key, "sessions"))
        return fail(error, EXIT_USAGE, "sessions cannot go with classes; measure them apart");
    if (option && option != &weight && !(option->traits & KEY_CLASS) && strcmp(key, "name") != 0)
        return fail(error, EXIT_USAGE, "%s holds for all classes; move it to [run]", key);
    if (!take_option(layer, option, key, value, error))
        return false;
    return option->type != OPTION_INTEGERS || json_array_size(value) <= 1 ||
           fail(error, EXIT_USAGE, "a class has one value of %s; to vary it, list them in [run]",
                key);
}

bool take_variant_key(struct layer *layer, const char *key, const json_t *value,
                      struct error *error)
{
    const struct option *option = key_find(key);

    if (option && (option->traits & KEY_WHOLE) && strcmp(key, "name") != 0)
        return fail(error, EXIT_USAGE, "%s holds for the whole run; move it to [run]", key);
    return take_key(layer, key, value, error);
}

bool take_matrix_key(struct layer *layer, const char *key, const json_t *value, struct error *error)
{
    static const char *const worked_out[] = {
        "tp",      "pp",     "dp",           "ep", "ranks", "first_host", "total_context",
        "variant", "folder", "weights_quant"};

    for (size_t i = 0; i < COUNT_OF(worked_out); i++)
        if (!strcmp(key, worked_out[i]))
            return fail(error, EXIT_USAGE,
                        "{%s} is worked out from other keys; vary those, as in topology = "
                        "[\"single\", \"tp2\"], or give this key another name",
                        key);
    return (key_find(key) ? take_variant_key : take_as_written)(layer, key, value, error);
}

bool take_as_written(struct layer *layer, const char *key, const json_t *value, struct error *error)
{
    (void)error;
    return !json_object_set(layer->values, key, (json_t *)value);
}
