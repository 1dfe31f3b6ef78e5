#include "study/study.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/memory.h"
#include "study/study_file.h"
#include "wire/client.h"

#include <ctype.h>
#include <stdlib.h>

enum { LONGEST_STUDY = 1 << 20 };

bool study_chose(const struct study *study, const char *key)
{
    return json_object_get(study->chosen, key) != NULL;
}

bool study_blame(const struct study *study, const char *key, struct error *error)
{
    const char *place = json_get_text(study->chosen, key);

    if (place && slice_starts(slice_of(place), "--"))
        error_prefix(error, "%s", place);
    else
        error_prefix(error, "%s%s%s", place ? place : "", place ? ": " : "", key);
    return false;
}

static bool read_file(struct study *study, const char *path, struct error *error)
{
    struct buffer text = {0};
    bool read = file_read_text(path, LONGEST_STUDY, &text, error) &&
                study_file_parse(buffer_slice(&text), path, study->values, study->chosen, error);

    buffer_free(&text);
    return read;
}

static void take_flags(struct study *study, const json_t *flags)
{
    for (const struct option *key = study_keys; key->name; key++) {
        struct buffer flag = {0};

        if (!json_object_get(flags, key->name))
            continue;
        json_object_set(study->values, key->name, json_object_get(flags, key->name));
        buffer_add_text(&flag, "--");
        for (const char *at = key->name; *at; at++)
            buffer_add(&flag, *at == '_' ? "-" : at, 1);
        json_put_text(study->chosen, key->name, flag.data);
        buffer_free(&flag);
    }
}

static bool take_preset(struct study *study, struct error *error)
{
    json_t *values = json_object(), *places = json_object();
    char path[64];

    snprintf(path, sizeof path, "presets/%s.toml",
             json_get_text_or(study->values, "preset", "paper"));
    bool read = study_file_parse(embedded(path), path, values, places, error);
    json_object_update_missing(study->values, values);
    json_decref(values);
    json_decref(places);
    return read;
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

bool study_load(struct study *study, const char *path, const json_t *flags, struct error *error)
{
    *study = (struct study){.values = json_object(), .chosen = json_object()};
    if (path && !read_file(study, path, error))
        return false;
    take_flags(study, flags);
    if (!take_preset(study, error))
        return false;
    options_fill(study_keys, study->values);
    if (path)
        seek_inputs(study, path);
    if (!name_the_run(study, path, error))
        return false;
    options_bind(study_keys, study->values, &study->is);
    return check(study, error);
}

void study_free(struct study *study)
{
    json_decref(study->values);
    json_decref(study->chosen);
    *study = (struct study){0};
}
