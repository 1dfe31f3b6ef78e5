#include "study/study_file.h"

#include "base/toml.h"
#include "study/keys.h"

#include <stdlib.h>

enum { MOST_PHASES = 1000 };

struct reader {
    const char *name;
    struct toml_document document;
    struct layer *layer; /* being filled */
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
    if (json_object_get(reader->layer->places, option->name))
        return fail(error, EXIT_USAGE, "%s is set twice, under two names; keep one", option->name);
    if (!option_take_value(option, value, reader->layer->values, error)) {
        error_prefix(error, "%s", key);
        return false;
    }
    json_object_set(reader->layer->places, option->name, place);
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
    json_t *power = json_object_get(reader->layer->values, "power");
    struct buffer spec = {0};

    if (!json_known(indices) || json_array_size(power) != 1 || !json_list_has(power, "nvml"))
        return;
    buffer_add_text(&spec, "nvml:");
    json_write_plain(&spec, indices);
    json_array_set_new(power, 0, json_text(buffer_slice(&spec)));
    buffer_free(&spec);
}

static bool take_run_key(struct reader *reader, const char *key, const json_t *value, json_t *place,
                         struct error *error)
{
    return !strcmp(key, "gpu_indices") ||
           (!strcmp(key, "prewarm") ? take_prewarm(reader, value, place, error)
                                    : take_key(reader, key, value, place, error));
}

static bool check_phase_key(const char *key, struct error *error)
{
    const struct option *option = option_find(study_keys, slice_of(key));

    return !option || (option->traits & KEY_PHASE) ||
           fail(error, EXIT_USAGE, "%s holds for the whole study; move it to [run]", key);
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
        const struct option *option = option_find(study_keys, slice_of(key));

        taken = option ? check_phase_key(key, error)
                       : fail(error, EXIT_USAGE, "unknown key \"%s\"; the nearest known key is %s",
                              key, option_nearest(study_keys, key));
        if (taken)
            json_array_set_new(layer->pinned, i, json_string(option->name));
    }
    if (!taken)
        error_prefix(error, "pinned");
    return taken;
}

static bool take_phase_key(struct reader *reader, const char *key, const json_t *value,
                           json_t *place, struct error *error)
{
    if (!strcmp(key, "pinned"))
        return take_pinned(reader->layer, value, error);
    return (!strcmp(key, "name") || check_phase_key(key, error)) &&
           take_key(reader, key, value, place, error);
}

/* `path` leads to the table's keys in the document's lines. */
static bool read_table(struct reader *reader, const char *path, json_t *table,
                       bool (*take)(struct reader *, const char *, const json_t *, json_t *,
                                    struct error *),
                       struct error *error)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(table, key, value)
    {
        json_t *place = place_of(reader, path, key);
        bool taken = take(reader, key, value, place, error);

        if (!taken)
            error_prefix(error, "%s", json_string_value(place));
        json_decref(place);
        if (!taken)
            return false;
    }
    return true;
}

static bool name_phase(const struct study_file *file, struct layer *phase, struct error *error)
{
    if (!json_object_get(phase->values, "name"))
        json_object_set_new(phase->values, "name", json_sprintf("phase %zu", file->phases.count));

    const char *name = json_get_text(phase->values, "name");
    for (const struct layer *other = file->phases.items; other < phase; other++)
        if (!strcmp(json_get_text(other->values, "name"), name))
            return fail(error, EXIT_USAGE, "%s: two phases are named \"%s\"; rename one",
                        json_get_text_or(phase->places, "name", "[[phase]]"), name);
    return true;
}

static bool read_phases(struct reader *reader, struct study_file *file, struct error *error)
{
    const json_t *tables = json_object_get(reader->document.values, "phase");
    char path[32];

    for (size_t i = 0; i < json_array_size(tables); i++) {
        ARRAY_PUSH(file->phases, layer_new());
        reader->layer = &file->phases.items[i];
        snprintf(path, sizeof path, "phase.%zu.", i);
        if (!read_table(reader, path, json_array_get(tables, i), take_phase_key, error) ||
            !name_phase(file, reader->layer, error))
            return false;
    }
    return true;
}

static bool is_list_of_tables(const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!json_is_object(json_array_get(value, i)))
            return false;
    return json_array_size(value) > 0;
}

static bool check_table(const char *key, const json_t *value, struct error *error)
{
    if (!strcmp(key, "phase") && json_array_size(value) > MOST_PHASES)
        return fail(error, EXIT_USAGE, "there are over %d phases; use lists of values",
                    MOST_PHASES);
    if (!strcmp(key, "phase"))
        return is_list_of_tables(value) ||
               fail(error, EXIT_USAGE, "head each phase with [[phase]], in double brackets");
    if (!json_is_object(value) && !is_list_of_tables(value))
        return fail(error, EXIT_USAGE, "\"%s\" stands outside any table; put [run] above it", key);
    return (!strcmp(key, "run") && json_is_object(value)) ||
           fail(error, EXIT_USAGE, "unknown table \"%s\"; a study has [run] and [[phase]]", key);
}

static bool check_tables(struct reader *reader, struct error *error)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(reader->document.values, key, value)
    {
        if (check_table(key, value, error))
            continue;

        json_t *place = place_of(reader, "", key);
        error_prefix(error, "%s", json_string_value(place));
        json_decref(place);
        return false;
    }
    return json_object_size(reader->document.values) ||
           fail(error, EXIT_USAGE, "%s has no [run] table; see docs/studies.md", reader->name);
}

bool study_file_parse(struct slice text, const char *name, struct study_file *file,
                      struct error *error)
{
    struct reader reader = {.name = name, .layer = &file->run};

    *file = (struct study_file){.run = layer_new()};
    if (!toml_parse(text.data, text.length, name, &reader.document, error))
        return false;

    json_t *run = json_object_get(reader.document.values, "run");
    bool read =
        check_tables(&reader, error) && read_table(&reader, "run.", run, take_run_key, error);
    take_gpu_indices(&reader, json_object_get(run, "gpu_indices"));
    read = read && read_phases(&reader, file, error);
    toml_free(&reader.document);
    return read;
}

void study_file_free(struct study_file *file)
{
    layer_free(&file->run);
    for (size_t i = 0; i < file->phases.count; i++)
        layer_free(&file->phases.items[i]);
    free(file->phases.items);
}
