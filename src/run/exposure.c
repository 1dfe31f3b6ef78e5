#include "run/exposure.h"

#include "base/secret.h"
#include "run/bench.h"

static bool has_secret_header(const json_t *headers)
{
    for (size_t i = 0; i < json_array_size(headers); i++) {
        struct slice line = slice_of(json_string_value(json_array_get(headers, i)));

        if (secret_by_name(slice_split(&line, ':')))
            return true;
    }
    return false;
}

static bool has_secret_query(const struct url *url)
{
    for (struct slice rest = slice_from(slice_of(url->query), !!url->query[0]); rest.length;) {
        struct slice pair = slice_split(&rest, '&');

        if (secret_by_name(slice_split(&pair, '=')))
            return true;
    }
    return false;
}

static bool has_api_key(const struct study *study)
{
    struct buffer key = {0};
    struct error ignored;
    bool has_key = bench_read_api_key(study, &key, &ignored) && key.length >= SHORTEST_SECRET;

    buffer_free(&key);
    return has_key;
}

static bool check_url(const struct study *study, const struct url *url, struct error *warning)
{
    const char *what = url->credentials[0]                    ? "the URL's password"
                       : has_api_key(study)                   ? "the API key"
                       : has_secret_header(study->is.headers) ? "a header with a credential"
                       : has_secret_query(url)                ? "a credential in the URL's query"
                                                              : NULL;

    return !what || url->secure || proxy_is_this_machine(url) ||
           fail(warning, EXIT_USAGE,
                "%s travels unencrypted to %s; use https:// or an SSH tunnel, or leave it out if "
                "the server needs none",
                what, url->authority);
}

bool exposure_check(const struct study *study, struct error *warning)
{
    bool is_safe = check_url(study, &study->url, warning);

    for (size_t i = 0; is_safe && i < study->other_urls.count; i++)
        is_safe = check_url(study, &study->other_urls.items[i], warning);
    return is_safe;
}
