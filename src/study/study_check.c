#include "study/study_check.h"

#include "client/client.h"

#include <ctype.h>
#include <strings.h>

/* These would make a cell measure something other than its record says. */
static bool check_extra_body(const json_t *body, struct error *error)
{
    static const char *const ours[] = {"model",      "messages",
                                       "prompt",     "stream",
                                       "max_tokens", "max_completion_tokens",
                                       "n_predict",  "n",
                                       "ignore_eos", "max_output_tokens",
                                       "input",      "inputs",
                                       "texts",      "documents",
                                       "query",      "top_n"};

    for (size_t i = 0; i < COUNT_OF(ours); i++)
        if (json_object_get(body, ours[i]))
            return fail(error, EXIT_USAGE,
                        "\"%s\" is decided by tokdyno, from the study's own keys such as model, "
                        "prompts, output_tokens, batch_size and ignore_eos; leave it out",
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

static bool check_session_header(const char *name, struct error *error)
{
    struct buffer line = {0};

    buffer_printf(&line, "%s: id", name ? name : "none");

    bool good = !(name && strchr(name, ':')) && client_check_header(line.data, error);
    buffer_free(&line);
    return good || fail(error, EXIT_USAGE,
                        "give only the name of a header of your own, such as X-Session-ID");
}

/* A comma may be part of a URL, so it parts two only in front of a scheme. */
static size_t first_url_length(const char *text)
{
    size_t length = 0;

    while (text[length] && text[length] != '\n' && strncasecmp(text + length, ",http://", 8) != 0 &&
           strncasecmp(text + length, ",https://", 9) != 0)
        length++;
    return length;
}

static bool parse_urls(struct study *study, struct error *error)
{
    struct buffer text = {0};
    bool good = true;

    for (const char *at = study->is.base_url; good && *at; at += *at != 0) {
        bool is_first = at == study->is.base_url;
        struct url url;

        buffer_clear(&text);
        buffer_add(&text, at, first_url_length(at));
        at += text.length;
        good = url_parse(buffer_text(&text), is_first ? &study->url : &url, error);
        if (good && !is_first)
            ARRAY_PUSH(study->other_urls, url);
    }
    buffer_free(&text);
    return good;
}

bool study_check(struct study *study, struct error *error)
{
    const struct settings *is = &study->is;

    if (!is->base_url)
        return fail(error, EXIT_USAGE,
                    "no server is named; pass --url http://HOST:PORT, or give the study a base_url "
                    "or a [server]");
    if (!parse_urls(study, error))
        return study_blame(study, "base_url", error);
    if (is->metrics_url && strcmp(is->metrics_url, "none") != 0 &&
        !url_parse(is->metrics_url, &(struct url){0}, error))
        return study_blame(study, "metrics_url", error);
    for (size_t i = 0; i < json_array_size(is->headers); i++)
        if (!client_check_header(json_string_value(json_array_get(is->headers, i)), error))
            return study_blame(study, "headers", error);
    if (!check_session_header(is->session_header, error))
        return study_blame(study, "session_header", error);
    if (is->check_answers_inside &&
        (!is->check_answers || is->max_total_tokens || is->max_cost > 0)) {
        error_set(
            error, EXIT_USAGE,
            "it needs check_answers, and cannot go with a cap on tokens or cost; leave it out");
        return study_blame(study, "check_answers_inside", error);
    }
    if (!route_check_sources(is->source_addresses, error))
        return study_blame(study, "source_addresses", error);
    return (check_extra_body(is->extra_body, error) || study_blame(study, "extra_body", error)) &&
           (check_key_variable(study, error) || study_blame(study, "api_key_env", error));
}
