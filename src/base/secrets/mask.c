#include "base/secrets/mask.h"

#include "base/secrets/harmless.h"
#include "base/secrets/mask_hash.h"
#include "base/secrets/secret.h"

bool mask_is_public(const struct masker *masker, struct slice word)
{
    for (size_t i = 0; i < json_array_size(masker->public); i++)
        if (slice_is(word, json_string_value(json_array_get(masker->public, i))))
            return true;
    return false;
}

static bool is_credential(struct slice name)
{
    return harmless_has_flag("credentials", slice_of(""), name) ||
           harmless_has("credentials", name) || harmless_has_any_case("credentials", name);
}

/* Also without a scheme such as Bearer. */
static void register_credential(struct slice secret)
{
    secret_register(secret);
    slice_split(&secret, ' ');
    secret_register(secret);
}

void mask_add_hidden(const struct masker *masker, struct buffer *out, struct slice name,
                     struct slice value)
{
    if (!value.length || mask_hash_is_mask(value)) {
        buffer_add_slice(out, value);
        return;
    }
    if (masker->masked)
        json_array_append_new(masker->masked, json_text(value));
    if (masker->hashes) {
        if (memmem(value.data, value.length, SECRET_MASK, strlen(SECRET_MASK)))
            buffer_add_text(out, SECRET_MASK); /* a part is lost, so a hash would match nothing */
        else
            mask_hash_add(out, value);
        return;
    }
    if (is_credential(name))
        register_credential(value);
    secret_register_value(name, value);
    buffer_add_text(out, SECRET_MASK);
}

void mask_add_unknown(const struct masker *masker, struct buffer *out, struct slice name,
                      struct slice value)
{
    if (mask_is_public(masker, name) ||
        (!is_credential(name) && (harmless_value(value) || mask_is_public(masker, value))))
        mask_add_known(masker, out, name, value);
    else
        mask_add_hidden(masker, out, name, value);
}

void mask_add_query(const struct masker *masker, struct buffer *out, struct slice query)
{
    while (query.length) {
        struct slice pair = slice_split(&query, '&'), value = pair, name = slice_split(&value, '=');

        if (name.length == pair.length || slice_starts(value, "=")) { /* it may be a token */
            mask_add_hidden(masker, out, slice_of(""), pair);
        } else {
            buffer_printf(out, "%.*s=", (int)name.length, name.data);
            if (harmless_has("queries", name) || mask_is_public(masker, name) ||
                harmless_value(value))
                buffer_add_slice(out, value);
            else
                mask_add_hidden(masker, out, name, value);
        }
        buffer_add_text(out, query.length ? "&" : "");
    }
}

static struct slice take(struct slice *rest, size_t length)
{
    struct slice start = {rest->data, length};

    *rest = slice_from(*rest, length);
    return start;
}

static size_t length_before(struct slice text, const char *stops)
{
    size_t length = 0;

    while (length < text.length && !strchr(stops, text.data[length]))
        length++;
    return length;
}

/* The name is left in logs, where it is often an everyday word. Without a password it is a token.
 */
static void add_login(const struct masker *masker, struct buffer *out, struct slice login)
{
    struct slice password = login;

    slice_split(&password, ':');
    if (!masker->hashes)
        secret_register(password.length ? password : login);
    mask_add_hidden(masker, out, slice_of(""),
                    password.length && !masker->hashes ? password : login);
}

/* `url` is what follows a scheme. A password may hold a bare slash, so the last @ ends it. */
static void add_url(const struct masker *masker, struct buffer *out, struct slice url,
                    bool shows_query)
{
    size_t login = length_before(url, "?");

    while (login && !(url.data[login - 1] == '@' && (login < 2 || url.data[login - 2] != '/')))
        login--;
    if (login)
        add_login(masker, out, take(&url, login - 1));
    buffer_add_slice(out, take(&url, shows_query ? url.length : length_before(url, "?")));
    if (!url.length)
        return;
    buffer_add_slice(out, take(&url, 1));
    mask_add_query(masker, out, url);
}

/* As curl takes a proxy: name:password@host. An image's name:tag@sha256:digest is none. */
static bool starts_with_login(struct slice text)
{
    struct slice word = {text.data, length_before(text, " \n")};
    size_t name = length_before(word, ":/@"), login = length_before(word, "@");

    return login < word.length && name < login && word.data[name] == ':' &&
           !memmem(word.data, login, "://", 3) &&
           !slice_starts(slice_from(word, login), "@sha256:");
}

static void add_with_urls(const struct masker *masker, struct buffer *out, struct slice text,
                          bool shows_queries)
{
    if (slice_starts(text, "//"))
        buffer_add_slice(out, take(&text, 2));
    if (starts_with_login(text))
        add_url(masker, out, take(&text, length_before(text, " \n")), shows_queries);
    for (const char *at; (at = memmem(text.data, text.length, "://", 3));) {
        buffer_add_slice(out, take(&text, (size_t)(at - text.data) + 3));
        add_url(masker, out, take(&text, length_before(text, " \n")), shows_queries);
    }
    buffer_add_slice(out, text);
}

/* Of valid JSON, at a quote: the string without its quotes. */
static struct slice take_string(struct slice *json)
{
    size_t length = 1;

    while (json->data[length] != '"')
        length += json->data[length] == '\\' ? 2 : 1;
    return (struct slice){take(json, length + 1).data + 1, length - 1};
}

static void add_member(const struct masker *masker, struct buffer *out, struct slice name,
                       struct slice value, bool is_public)
{
    if (is_public || mask_is_public(masker, name) || harmless_has("members", name))
        add_with_urls(masker, out, value, is_public || mask_is_public(masker, name));
    else
        mask_add_unknown(masker, out, name, value);
}

/* Copies valid JSON as it is written, up to the end of the list or object that it is in. */
static void add_json(const struct masker *masker, struct buffer *out, struct slice *json,
                     struct slice name, bool is_public)
{
    while (json->length) {
        char c = *json->data;

        buffer_add_char(out, c);
        if (c == '"') {
            struct slice text = take_string(json);

            if (slice_starts(slice_trim(*json), ":"))
                buffer_add_slice(out, name = text);
            else
                add_member(masker, out, name, text, is_public);
            buffer_add_char(out, '"');
            continue;
        }
        take(json, 1);
        if (c == '}' || c == ']')
            return;
        if (c == '{' || c == '[')
            add_json(masker, out, json, name, is_public || mask_is_public(masker, name));
    }
}

void mask_add_known(const struct masker *masker, struct buffer *out, struct slice name,
                    struct slice value)
{
    bool is_public = mask_is_public(masker, name), is_object = slice_starts(slice_trim(value), "{");
    json_t *json = is_object || slice_starts(slice_trim(value), "[")
                       ? json_loadb(value.data, value.length, 0, NULL)
                       : NULL;

    if (json)
        add_json(masker, out, &value, name, is_public);
    else if (is_object && !is_public) /* its members cannot be told apart */
        mask_add_hidden(masker, out, name, value);
    else
        add_with_urls(masker, out, value, is_public);
    json_decref(json);
}

static json_t *masked_member(const struct masker *masker, struct slice name, const json_t *value,
                             bool is_public)
{
    json_t *copy = json_copy((json_t *)value), *member = NULL;
    struct buffer text = {0};
    const char *key = NULL;

    is_public = is_public || mask_is_public(masker, name);
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_set_new(copy, i,
                           masked_member(masker, name, json_array_get(value, i), is_public));
    json_object_foreach((json_t *)value, key, member)
    {
        json_object_set_new(copy, key, masked_member(masker, slice_of(key), member, is_public));
    }
    if (json_is_string(value)) {
        add_member(masker, &text, name, slice_of(json_string_value(value)), is_public);
        json_string_set(copy, buffer_text(&text));
    }
    buffer_free(&text);
    return copy;
}

json_t *mask_members(const struct masker *masker, const json_t *body)
{
    return body ? masked_member(masker, slice_of(""), body, false) : json_null();
}

void mask_add_variable(const struct masker *masker, struct buffer *out, struct slice name,
                       struct slice value)
{
    if (harmless_has("variables", name))
        mask_add_known(masker, out, name, value);
    else
        mask_add_unknown(masker, out, name, value);
}

json_t *mask_variables(const struct masker *masker, const json_t *env)
{
    json_t *shown = json_is_object(env) ? json_object() : json_null(), *value = NULL;
    struct buffer text = {0};
    const char *name = NULL;

    json_object_foreach((json_t *)env, name, value)
    {
        buffer_clear(&text);
        mask_add_variable(masker, &text, slice_of(name), slice_of(json_get_text_or(env, name, "")));
        json_object_set_new(shown, name, json_text(buffer_slice(&text)));
    }
    buffer_free(&text);
    return shown;
}

static void add_header(const struct masker *masker, struct buffer *out, struct slice header)
{
    struct slice name = slice_split(&header, ':');
    struct masker own = *masker;

    own.hashes &= !is_credential(name); /* it may be renewed */
    buffer_printf(out, "%.*s: ", (int)name.length, name.data);
    if (harmless_has_any_case("headers", name) || mask_is_public(masker, name))
        buffer_add_slice(out, slice_trim(header));
    else
        mask_add_hidden(&own, out, name, slice_trim(header));
}

json_t *mask_headers(const struct masker *masker, const json_t *headers)
{
    json_t *shown = json_is_array(headers) ? json_array() : json_null();
    struct buffer text = {0};

    for (size_t i = 0; i < json_array_size(headers); i++) {
        const char *header = json_string_value(json_array_get(headers, i));

        buffer_clear(&text);
        add_header(masker, &text, slice_of(header ? header : ""));
        json_array_append_new(shown, json_text(buffer_slice(&text)));
    }
    buffer_free(&text);
    return shown;
}

typedef void text_masker(const struct masker *masker, struct buffer *out, struct slice text);

static bool register_secrets(text_masker *add, struct slice text)
{
    struct masker masker = {.masked = json_array()};
    struct buffer ignored = {0};
    bool has_secret = false;

    add(&masker, &ignored, text);
    for (size_t i = 0; i < json_array_size(masker.masked); i++)
        has_secret |= json_string_length(json_array_get(masker.masked, i)) >= SHORTEST_WORD;
    json_decref(masker.masked);
    buffer_free(&ignored);
    return has_secret;
}

bool mask_register_query(struct slice query)
{
    return register_secrets(mask_add_query, query);
}

bool mask_register_header(struct slice header)
{
    return register_secrets(add_header, header);
}
