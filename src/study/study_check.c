#include "study/origins.h"
#include "wire/client.h"

#include <ctype.h>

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

bool study_check(struct study *study, struct error *error)
{
    const struct settings *is = &study->is;

    if (!is->base_url)
        return fail(error, EXIT_USAGE,
                    "no server is named; pass --url http://HOST:PORT, or give the study a base_url "
                    "or a [server]");
    if (!url_parse(is->base_url, &study->url, error))
        return study_blame(study, "base_url", error);
    if (is->metrics_url && strcmp(is->metrics_url, "none") != 0 &&
        !url_parse(is->metrics_url, &(struct url){0}, error))
        return study_blame(study, "metrics_url", error);
    for (size_t i = 0; i < json_array_size(is->headers); i++)
        if (!client_check_header(json_string_value(json_array_get(is->headers, i)), error))
            return study_blame(study, "headers", error);
    if (!route_check_sources(is->source_addresses, error))
        return study_blame(study, "source_addresses", error);
    return (check_extra_body(is->extra_body, error) || study_blame(study, "extra_body", error)) &&
           (check_key_variable(study, error) || study_blame(study, "api_key_env", error));
}
