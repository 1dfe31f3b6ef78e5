#include "study/study.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/memory.h"
#include "study/study_file.h"
#include "wire/client.h"

#include <ctype.h>
#include <stdlib.h>

enum { LONGEST_STUDY = 1 << 20 };

/* Where the keys come from, the strongest first. */
struct origins {
    struct layer flags;
    struct study_file file, preset;
};

bool study_chose(const struct study *study, const char *key)
{
    return json_object_get(study->chosen, key) != NULL;
}

bool study_blame(const struct study *study, const char *key, struct error *error)
{
    return layer_blame(study->chosen, key, error);
}

static bool read_file(struct study_file *file, const char *path, struct error *error)
{
    struct buffer text = {0};
    bool read = file_read_text(path, LONGEST_STUDY, &text, error) &&
                study_file_parse(buffer_slice(&text), path, file, error);

    buffer_free(&text);
    return read;
}

static struct layer layer_of_flags(const json_t *flags)
{
    struct layer layer = layer_new();

    for (const struct option *key = study_keys; key->name; key++) {
        struct buffer flag = {0};

        if (!json_object_get(flags, key->name))
            continue;
        json_object_set(layer.values, key->name, json_object_get(flags, key->name));
        buffer_add_text(&flag, "--");
        for (const char *at = key->name; *at; at++)
            buffer_add(&flag, *at == '_' ? "-" : at, 1);
        json_put_text(layer.places, key->name, flag.data);
        buffer_free(&flag);
    }
    return layer;
}

static bool read_preset(struct origins *from, struct error *error)
{
    char path[64];

    snprintf(path, sizeof path, "presets/%s.toml",
             json_get_text_or(from->flags.values, "preset",
                              json_get_text_or(from->file.run.values, "preset", "paper")));
    if (!study_file_parse(embedded(path), path, &from->preset, error))
        return false;
    json_object_clear(from->preset.run.places); /* nobody chose these */
    for (size_t i = 0; i < from->preset.phases.count; i++)
        json_object_clear(from->preset.phases.items[i].places);
    return true;
}

static void seek_inputs(struct study *study, const char *study_path)
{
    char *folder = memory_copy_text(study_path);

    folder[path_last_part(study_path) - study_path] = '\0';
    for (const struct option *key = study_keys; key->name; key++) {
        const char *path = json_get_text(study->values, key->name);

        if (!(key->traits & KEY_INPUT) || !path || *path == '/' || file_exists(path))
            continue;

        char *beside = path_join(folder, path);
        if (file_exists(beside))
            json_put_text(study->values, key->name, beside);
        free(beside);
    }
    free(folder);
}

static bool name_the_run(struct study *study, const char *path, struct error *error)
{
    struct slice stem = slice_of(path ? path_last_part(path) : "run");
    const char *dot = strrchr(stem.data, '.');

    if (dot && dot > stem.data)
        stem.length = (size_t)(dot - stem.data);
    if (!study_chose(study, "name"))
        json_object_set_new(study->values, "name", json_text(stem));
    if (study_chose(study, "out"))
        return true;

    const char *name = json_get_text(study->values, "name");
    if (strchr(name, '/') || !strcmp(name, ".") || !strcmp(name, "..")) {
        error_set(error, EXIT_USAGE,
                  "it names a folder, so it cannot be a path; use `out` for one");
        return study_blame(study, "name", error);
    }
    char *out = path_join(json_get_text(study->values, "results_dir"), name);
    json_put_text(study->values, "out", out);
    free(out);
    return true;
}

/* These would make a cell measure something other than its record says. */
static bool check_extra_body(const json_t *body, struct error *error)
{
    static const char *const ours[] = {"model",     "messages",   "prompt",
                                       "stream",    "max_tokens", "max_completion_tokens",
                                       "n_predict", "n",          "ignore_eos"};

    for (size_t i = 0; i < COUNT_OF(ours); i++)
        if (json_object_get(body, ours[i]))
            return fail(error, EXIT_USAGE,
                        "\"%s\" is decided by the study's own keys (model, prompts, "
                        "output_tokens, concurrency, ignore_eos); leave it out",
                        ours[i]);
    return true;
}

static bool check_key_variable(const struct study *study, struct error *error)
{
    for (const char *at = study->is.api_key_env; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return fail(error, EXIT_USAGE,
                        "give the name of an environment variable, not the key itself");
    return true;
}

static bool check(struct study *study, struct error *error)
{
    const struct settings *is = &study->is;

    if (!is->base_url)
        return fail(
            error, EXIT_USAGE,
            "no server is named; pass --url http://HOST:PORT, or set base_url in the study");
    if (!url_parse(is->base_url, &study->url, error))
        return study_blame(study, "base_url", error);
    for (size_t i = 0; i < json_array_size(is->headers); i++)
        if (!client_check_header(json_string_value(json_array_get(is->headers, i)), error))
            return study_blame(study, "headers", error);
    return (check_extra_body(is->extra_body, error) || study_blame(study, "extra_body", error)) &&
           (check_key_variable(study, error) || study_blame(study, "api_key_env", error));
}

/* `own` is its table in the file or in the preset, or NULL. */
static bool add_phase(struct study *study, const struct origins *from, const struct layer *own,
                      struct error *error)
{
    bool of_preset = own && !from->file.phases.count;
    const json_t *pinned = own ? own->pinned : NULL;
    struct layer keys = layer_new();

    layer_fill(&keys, &from->flags, pinned);
    if (own && !of_preset)
        layer_fill(&keys, own, NULL);
    layer_fill(&keys, &from->file.run, pinned);
    if (of_preset)
        layer_fill(&keys, own, NULL);
    layer_fill(&keys, &from->preset.run, NULL);
    for (const struct option *key = study_keys; key->name; key++)
        if (!(key->traits & KEY_PHASE))
            json_object_set(keys.values, key->name, json_object_get(study->values, key->name));
    options_fill(study_keys, keys.values);
    ARRAY_PUSH(
        study->phases,
        (struct phase){.name = own ? memory_copy_text(json_get_text(own->values, "name")) : NULL,
                       .of_preset = of_preset,
                       .values = keys.values,
                       .chosen = keys.places});
    return phase_settle(&study->phases.items[study->phases.count - 1], own, error);
}

static bool add_phases(struct study *study, const struct origins *from, struct error *error)
{
    const struct study_file *file = from->file.phases.count ? &from->file : &from->preset;

    for (size_t i = 0; i < file->phases.count; i++)
        if (!add_phase(study, from, &file->phases.items[i], error))
            return false;
    if (file->phases.count)
        return true;
    if (!add_phase(study, from, NULL, error))
        return false;
    json_object_update(study->values, study->phases.items[0].values);
    return true;
}

static bool assemble(struct study *study, const struct origins *from, const char *path,
                     struct error *error)
{
    struct layer keys = {study->values, study->chosen};

    layer_fill(&keys, &from->flags, NULL);
    layer_fill(&keys, &from->file.run, NULL);
    layer_fill(&keys, &from->preset.run, NULL);
    options_fill(study_keys, study->values);
    if (path)
        seek_inputs(study, path);
    if (!name_the_run(study, path, error) || !add_phases(study, from, error))
        return false;
    options_bind(study_keys, study->values, &study->is);
    return check(study, error);
}

bool study_load(struct study *study, const char *path, const json_t *flags, struct error *error)
{
    struct origins from = {layer_of_flags(flags)};

    *study = (struct study){.values = json_object(), .chosen = json_object()};

    bool loaded = (!path || read_file(&from.file, path, error)) && read_preset(&from, error) &&
                  assemble(study, &from, path, error);
    layer_free(&from.flags);
    study_file_free(&from.file);
    study_file_free(&from.preset);
    return loaded;
}

void study_free(struct study *study)
{
    for (size_t i = 0; i < study->phases.count; i++)
        phase_free(&study->phases.items[i]);
    free(study->phases.items);
    json_decref(study->values);
    json_decref(study->chosen);
    *study = (struct study){0};
}
