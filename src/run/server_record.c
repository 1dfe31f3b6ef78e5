#include "run/server_record.h"

#include "base/secret.h"

#include <ctype.h>

/* --hf-token is one, and --max-num-batched-tokens and --tokenizer are not. */
static bool names_secret(struct slice name)
{
    char plain[128];
    size_t length = 0;

    slice_copy(name, plain, sizeof plain);
    for (char *at = plain; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    length = strlen(plain);
    if ((length >= 5 && !strcmp(plain + length - 5, "token")) ||
        (length >= 4 && !strcmp(plain + length - 4, "-key")))
        return true;
    for (char *token; (token = strstr(plain, "token"));)
        *token = 'x';
    return !strstr(plain, "-file") && (secret_by_name(slice_of(plain)) || !strcmp(plain, "-hft"));
}

static void register_password(const char *text)
{
    const char *start = strstr(text, "://"),
               *end = start ? start + 3 + strcspn(start + 3, "@/ ") : NULL;
    struct slice credentials = {start ? start + 3 : "",
                                start && *end == '@' ? (size_t)(end - start - 3) : 0};

    if (memchr(credentials.data, ':', credentials.length))
        slice_split(&credentials, ':');
    secret_register(credentials);
}

/* As in --api-key VALUE and Authorization: Bearer VALUE. */
static bool announces_secret(struct slice part)
{
    return !memchr(part.data, '=', part.length) &&
           names_secret(part.data[part.length - 1] == ':'
                            ? (struct slice){part.data, part.length - 1}
                            : part) &&
           (part.data[0] == '-' || part.data[part.length - 1] == ':');
}

/* NAME=VALUE and announced values, also inside a word that some shell or ssh will split. `follows`
 * says whether the part before announced one. */
static void add_masked(struct buffer *out, struct slice word, bool *follows)
{
    for (bool first = true; word.length; first = false) {
        struct slice part = slice_split(&word, ' '), value = part, name = slice_split(&value, '=');

        buffer_add_text(out, first ? "" : " ");
        bool is_scheme = slice_is_any_case(part, "Bearer") || slice_is_any_case(part, "Basic");

        if (*follows && part.length && !is_scheme && !slice_starts(part, "--")) {
            secret_register(part);
            buffer_add_text(out, SECRET_MASK);
        } else if (value.length && names_secret(name)) {
            secret_register(value);
            buffer_printf(out, "%.*s=" SECRET_MASK, (int)name.length, name.data);
        } else {
            buffer_add_slice(out, part);
        }
        *follows = part.length && !is_scheme ? announces_secret(part) : *follows;
    }
}

void mask_members(json_t *value)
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

/* Those of a URL, or of JSON. */
static void register_inner_secrets(const char *word)
{
    const char *brace = strchr(word, '{');
    json_t *object = brace ? json_loads(brace, JSON_DISABLE_EOF_CHECK, NULL) : NULL;

    register_password(word);
    mask_members(object);
    json_decref(object);
}

static json_t *hidden(struct buffer *text)
{
    secret_hide(text);

    json_t *value = json_text(buffer_slice(text));
    buffer_free(text);
    return value;
}

json_t *public_command(const json_t *words)
{
    json_t *shown = json_array_size(words) ? json_array() : json_null();
    bool follows = false;

    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        struct buffer text = {0};

        register_inner_secrets(word);
        if (follows && *word && *word != '-') { /* the whole word, spaces and all */
            secret_register(slice_of(word));
            buffer_add_text(&text, SECRET_MASK);
            follows = false;
        } else {
            add_masked(&text, slice_of(word), &follows);
        }
        json_array_append_new(shown, hidden(&text));
    }
    return shown;
}

json_t *public_env(const json_t *env)
{
    json_t *shown = json_is_object(env) ? json_object() : json_null(), *value = NULL;
    const char *name = NULL;

    json_object_foreach((json_t *)env, name, value)
    {
        bool is_secret = names_secret(slice_of(name));
        struct buffer text = {0};

        register_inner_secrets(json_string_value(value));
        if (is_secret)
            secret_register(slice_of(json_string_value(value)));
        buffer_add_text(&text, is_secret ? SECRET_MASK : json_string_value(value));
        json_object_set_new(shown, name, hidden(&text));
    }
    return shown;
}
