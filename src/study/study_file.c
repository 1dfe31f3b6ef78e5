#include "study/study_file.h"

#include "base/toml.h"
#include "study/keys.h"

struct reader {
    const char *name;
    struct toml_document document;
    json_t *values, *places;
};

static json_t *place_of(const struct reader *reader, const char *table, const char *key)
{
    struct buffer text = {0};

    buffer_printf(&text, "%s%s", table, key);
    long long line = json_get_integer(reader->document.lines, text.data);
    buffer_clear(&text);
    buffer_printf(&text, "%s:%lld", reader->name, line);

    json_t *place = json_text(buffer_slice(&text));
    buffer_free(&text);
    return place;
}

static bool take_key(struct reader *reader, const char *key, const json_t *value, json_t *place,
                     struct error *error)
{
    const struct option *option = option_find(study_keys, slice_of(key));

    if (!option)
        return fail(error, EXIT_USAGE, "unknown key \"%s\"; the nearest known key is %s", key,
                    option_nearest(study_keys, key));
    if (json_object_get(reader->places, option->name))
        return fail(error, EXIT_USAGE, "%s is set twice, under two names; keep one", option->name);
    if (!option_take_value(option, value, reader->values, error)) {
        error_prefix(error, "%s", key);
        return false;
    }
    json_object_set(reader->places, option->name, place);
    return true;
}

/* The modlearn harness has two keys of its own for what we call warmup and nvml:IDS. */
static bool take_prewarm(struct reader *reader, const json_t *value, json_t *place,
                         struct error *error)
{
    json_t *count = json_integer(json_is_true(value));
    bool taken = json_is_boolean(value)
                     ? take_key(reader, "warmup", count, place, error)
                     : fail(error, EXIT_USAGE, "prewarm: expected true or false");

    json_decref(count);
    return taken;
}

static void take_gpu_indices(struct reader *reader, const json_t *indices)
{
    json_t *power = json_object_get(reader->values, "power");
    struct buffer spec = {0};

    if (!json_known(indices) || json_array_size(power) != 1 || !json_list_has(power, "nvml"))
        return;
    buffer_add_text(&spec, "nvml:");
    json_write_plain(&spec, indices);
    json_array_set_new(power, 0, json_text(buffer_slice(&spec)));
    buffer_free(&spec);
}

static bool read_run_table(struct reader *reader, json_t *table, struct error *error)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(table, key, value)
    {
        json_t *place = place_of(reader, "run.", key);
        bool taken = !strcmp(key, "gpu_indices") ||
                     (!strcmp(key, "prewarm") ? take_prewarm(reader, value, place, error)
                                              : take_key(reader, key, value, place, error));

        if (!taken)
            error_prefix(error, "%s", json_string_value(place));
        json_decref(place);
        if (!taken)
            return false;
    }
    take_gpu_indices(reader, json_object_get(table, "gpu_indices"));
    return true;
}

static bool check_tables(struct reader *reader, struct error *error)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(reader->document.values, key, value)
    {
        if (!strcmp(key, "run") && json_is_object(value))
            continue;

        json_t *place = place_of(reader, "", key);
        if (json_is_object(value) || json_is_object(json_array_get(value, 0)))
            error_set(error, EXIT_USAGE, "%s: unknown table \"%s\"; a study has one table, [run]",
                      json_string_value(place), key);
        else
            error_set(error, EXIT_USAGE, "%s: \"%s\" stands outside any table; put [run] above it",
                      json_string_value(place), key);
        json_decref(place);
        return false;
    }
    return json_object_size(reader->document.values) ||
           fail(error, EXIT_USAGE, "%s has no [run] table; see docs/studies.md", reader->name);
}

bool study_file_parse(struct slice text, const char *name, json_t *values, json_t *places,
                      struct error *error)
{
    struct reader reader = {.name = name, .values = values, .places = places};

    if (!toml_parse(text.data, text.length, name, &reader.document, error))
        return false;

    bool read = check_tables(&reader, error) &&
                read_run_table(&reader, json_object_get(reader.document.values, "run"), error);
    toml_free(&reader.document);
    return read;
}
