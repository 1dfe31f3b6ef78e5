#include "base/secret.h"

#include "base/memory.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer secrets; /* each ends in a NUL */

void secret_register(struct slice secret)
{
    if (secret.length < SHORTEST_SECRET)
        return;
    pthread_mutex_lock(&lock);
    bool known = false;
    for (struct slice rest = buffer_slice(&secrets); rest.length && !known;) {
        struct slice other = slice_split(&rest, '\0');
        known = other.length == secret.length && !memcmp(other.data, secret.data, other.length);
    }
    if (!known) {
        buffer_add_slice(&secrets, secret);
        buffer_add_char(&secrets, '\0');
    }
    pthread_mutex_unlock(&lock);
}

void secret_forget_all(void)
{
    pthread_mutex_lock(&lock);
    buffer_free(&secrets);
    pthread_mutex_unlock(&lock);
}

static void hide_one(struct buffer *text, struct slice secret)
{
    struct slice rest = buffer_slice(text);
    struct buffer hidden = {0};

    for (const char *at; (at = memmem(rest.data, rest.length, secret.data, secret.length));) {
        buffer_add(&hidden, rest.data, (size_t)(at - rest.data));
        buffer_add_text(&hidden, SECRET_MASK);
        rest = slice_from(rest, (size_t)(at - rest.data) + secret.length);
    }
    if (!hidden.data)
        return;
    buffer_add_slice(&hidden, rest);
    buffer_free(text);
    *text = hidden;
}

void secret_hide(struct buffer *text)
{
    pthread_mutex_lock(&lock);
    for (struct slice rest = buffer_slice(&secrets); rest.length;) {
        struct slice secret = slice_split(&rest, '\0');

        if (secret.length)
            hide_one(text, secret);
    }
    pthread_mutex_unlock(&lock);
}

size_t secret_open_end(struct slice text)
{
    size_t longest = 0;

    pthread_mutex_lock(&lock);
    for (struct slice rest = buffer_slice(&secrets); rest.length;) {
        struct slice secret = slice_split(&rest, '\0');

        for (size_t length = longest + 1; length < secret.length && length <= text.length; length++)
            if (!memcmp(text.data + text.length - length, secret.data, length))
                longest = length;
    }
    pthread_mutex_unlock(&lock);
    return longest;
}

void secret_export(struct buffer *out)
{
    pthread_mutex_lock(&lock);
    buffer_add_slice(out, buffer_slice(&secrets));
    pthread_mutex_unlock(&lock);
}

bool secret_by_name(struct slice name)
{
    static const char *const signs[] = {
        "auth",       "api-key", "api_key",      "apikey",    "subscription-key",
        "access_key", "secret",  "passw",        "cookie",    "credential",
        "signature",  "-token",  "access_token", "api_token", "hf_token"};
    char text[128];

    slice_copy(name, text, sizeof text);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(text, signs[i]))
            return true;
    return slice_is_any_case(name, "token") || slice_is_any_case(name, "key");
}

bool secret_by_variable(struct slice name)
{
    struct slice last_word = name;

    for (struct slice rest = name; rest.length;)
        last_word = slice_split(&rest, '_');
    return secret_by_name(name) || secret_by_name(last_word);
}
