#include "server/probe.h"

#include "base/os/interrupt.h"
#include "base/text/json.h"
#include "base/text/text.h"
#include "server/reply_model.h"
#include "server/routes.h"

#define RECOVERY_PATIENCE (15 * SECOND)
#define CLOSE_WATCH (20 * MILLISECOND) /* for a server that hangs up after every stream */

enum { PROBE_TOKENS = 4, MODELS_NAMED = 5 };
enum { MARKS_DIFFER_BY = 3, LEAST_PIXELS_A_TOKEN = 16 };
enum { LEAST_CHARACTERS = 55 }; /* the probe's prompt has more, and with a query under 45 tokens */

static bool is_down(const struct outcome *outcome)
{
    return outcome->failure && !outcome->outputs &&
           (!outcome->http_status || outcome_failed(outcome, FAILED_SILENT | FAILED_UNAVAILABLE));
}

static void name_models(const json_t *models, const char *wanted, struct buffer *out)
{
    size_t count = json_array_size(models);
    struct nearest nearest = {.word = wanted};

    for (size_t i = 0; i < count; i++) {
        const char *id = json_get_text(json_array_get(models, i), "id");

        if (i < MODELS_NAMED)
            buffer_printf(out, "%s%.100s", i ? ", " : "", id);
        if (wanted)
            nearest_offer(&nearest, id);
    }
    if (count > MODELS_NAMED)
        buffer_printf(out, " and %zu more", count - MODELS_NAMED);
    if (count > MODELS_NAMED && wanted)
        buffer_printf(out, " (the nearest is %.100s)", nearest.best);
}

static bool complain_of_model(const struct probe *probe, const char *wanted, const char *advice,
                              struct error *error)
{
    struct buffer names = {0};

    name_models(probe->identity.models, wanted, &names);
    if (wanted)
        error_set(error, EXIT_USAGE, "the server has no model \"%s\", only %s; %s", wanted,
                  buffer_text(&names), advice);
    else
        error_set(error, EXIT_USAGE, "the server has several models: %s; %s", buffer_text(&names),
                  advice);
    buffer_free(&names);
    return false;
}

static bool choose_model(const struct target *target, const struct probe *probe, const char **model,
                         struct error *error)
{
    const json_t *models = probe->identity.models;

    if (*model)
        return true;
    if (json_array_size(models) > 1)
        return complain_of_model(probe, NULL, "choose one with --model", error);
    *model = json_get_text(json_array_get(models, 0), "id");
    return *model || fail(error, EXIT_USAGE,
                          "%s lists no model at %s/models; check the URL, or name one with --model",
                          client_url(target->client)->authority, probe->identity.prefix);
}

/* Asks with the target's fields and, if given, one more. NULL if interrupted. */
static const struct outcome *ask_with(struct target *target, const char *key, json_t *value,
                                      struct error *error)
{
    struct dialect trial = target->dialect;

    trial.fields = json_copy(trial.fields);
    if (key)
        json_object_set(trial.fields, key, value);

    const struct reply *reply = target_ask(target, &trial, PROBE_TOKENS, error);
    json_decref(trial.fields);
    return reply ? &reply->outcome : NULL;
}

static bool is_not_found(const struct outcome *outcome)
{
    return outcome && outcome_failed(outcome, FAILED_NO_ROUTE);
}

/* With no model list to show where the API is, the /v1 that was added to the URL is only a guess.
 * The URL's own path may be the API, or else the endpoint itself. */
static const struct outcome *ask_at_own_path(struct target *target, struct probe *probe,
                                             struct error *error)
{
    struct dialect *dialect = &target->dialect, guessed = *dialect;
    const struct outcome *outcome = NULL;

    snprintf(dialect->prefix, sizeof dialect->prefix, "%s", client_url(target->client)->path);
    outcome = ask_with(target, NULL, NULL, error);
    if (is_not_found(outcome)) {
        dialect->is_endpoint = true;
        outcome = ask_with(target, NULL, NULL, error);
    }
    if (is_not_found(outcome)) {
        *dialect = guessed;
        return ask_with(target, NULL, NULL, error);
    }
    memcpy(probe->identity.prefix, dialect->prefix, sizeof dialect->prefix);
    return outcome;
}

static bool path_is_guessed(const struct target *target, const struct probe *probe)
{
    size_t own = strlen(client_url(target->client)->path);
    return !probe->identity.models && own && strlen(probe->identity.prefix) > own;
}

static void note_left_out(struct probe *probe, const char *key, const struct notices *notices)
{
    json_array_append_new(probe->refused, json_string(key));
    notify(notices, "the server refuses the field %s, so it is left out%s", key,
           strcmp(key, "ignore_eos") ? "" : ", and replies have natural lengths");
}

static bool add_accepted(struct target *target, const json_t *fields, bool required,
                         struct probe *probe, const struct notices *notices, struct error *error)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach((json_t *)fields, key, value)
    {
        if (json_object_get(target->dialect.fields, key))
            continue;

        const struct outcome *outcome = ask_with(target, key, value, error);
        if (!outcome)
            return false;
        if (outcome->failure == FAILURE_RATE_LIMITED)
            return fail(error, EXIT_ENVIRONMENT,
                        "a rate limit keeps the probe from finding the field that the server "
                        "refuses (%s); try again later",
                        outcome->message);
        if (!outcome_failed(outcome, FAILED_BAD_BODY)) {
            json_object_set(target->dialect.fields, key, value);
        } else if (required) {
            return fail(error, EXIT_USAGE, "the server refuses the field %s (%s); leave it out",
                        key, outcome->message);
        } else {
            note_left_out(probe, key, notices);
        }
    }
    return true;
}

/* Starts again from the bare request, and adds one field at a time. If even the bare request is
 * refused, the fields are not the cause, and the caller's next request will show what is. */
static bool find_refused(struct target *target, const struct probe_options *options,
                         const json_t *optional, struct probe *probe, struct error *error)
{
    struct dialect *dialect = &target->dialect;
    const struct api *api = dialect->api;

    json_replace(&dialect->fields, dialect_bare(api, "", probe->model, dialect->streams).fields);

    const struct outcome *outcome = ask_with(target, NULL, NULL, error);
    if (outcome && outcome_failed(outcome, FAILED_BAD_BODY) && api->other_cap_field) {
        dialect->cap_field = api->other_cap_field;
        outcome = ask_with(target, NULL, NULL, error);
        if (outcome && outcome_failed(outcome, FAILED_BAD_BODY))
            dialect->cap_field = api->cap_field;
        else
            json_array_append_new(probe->refused, json_string(api->cap_field));
    }
    if (!outcome || outcome_failed(outcome, FAILED_BAD_BODY))
        return outcome != NULL;
    return add_accepted(target, options->required, true, probe, &options->notices, error) &&
           add_accepted(target, optional, false, probe, &options->notices, error);
}

/* llama-server has a route for what it was not started to do, which answers 501. */
static bool refuse_route(const struct target *target, const struct probe *probe,
                         const struct outcome *outcome, struct error *error)
{
    const struct dialect *dialect = &target->dialect;
    struct buffer routes = {0};
    char message[512];

    snprintf(message, sizeof message, "%s", outcome->message);
    if (!routes_has(target->client, dialect))
        routes_list(target->client, &probe->identity, &routes);
    if (routes.length)
        error_set(error, EXIT_USAGE,
                  "%s has no route for %s, such as %s%s (%s); it has %s; check --api",
                  client_url(target->client)->authority, dialect->api->name, dialect->prefix,
                  dialect_route(dialect), message, routes.data);
    else
        error_set(error, EXIT_USAGE,
                  "%s%s%s does not serve the model \"%s\" (%s); check the URL, --model and --api",
                  client_url(target->client)->authority, dialect->prefix, dialect_route(dialect),
                  probe->model, message);
    buffer_free(&routes);
    return false;
}

static bool judge(const struct target *target, const struct probe *probe,
                  const struct outcome *outcome, const struct notices *notices, struct error *error)
{
    const struct dialect *dialect = &target->dialect;
    bool listed = probe->identity.models != NULL;

    if (!outcome->failure)
        return true;
    if (outcome->failure == FAILURE_TIMEOUT && !outcome->outputs)
        return fail(error, EXIT_ENVIRONMENT, "the server gave %s to a short request; check its log",
                    outcome->message);
    if ((outcome->http_status || !listed) && !identity_check_access(target->client, outcome, error))
        return false;
    if (json_array_size(probe->identity.models) && !identity_model(&probe->identity, probe->model))
        return complain_of_model(probe, probe->model, "choose one with --model", error);
    if (outcome_failed(outcome, FAILED_BAD_BODY))
        return fail(error, EXIT_USAGE, "the server refuses even a short, plain request (%s)%s",
                    outcome->message,
                    dialect->api->has_chat_template
                        ? "; for a model with no chat template use --api completions"
                        : "");
    if (outcome_failed(outcome, FAILED_FOR_GOOD) ||
        (!listed && outcome->failure == FAILURE_PROTOCOL))
        return refuse_route(target, probe, outcome, error);
    notify(notices, "a short test request failed (%s); measuring all the same", outcome->message);
    return true;
}

/* llama-server answers to any name, and the results would carry the wrong one. */
static bool check_unlisted_model(struct target *target, const struct probe *probe,
                                 struct error *error)
{
    if (!json_array_size(probe->identity.models) || identity_model(&probe->identity, probe->model))
        return true;

    json_t *nonsense = json_string("tokdyno-no-such-model");
    const struct outcome *outcome = ask_with(target, "model", nonsense, error);
    json_decref(nonsense);
    return outcome &&
           (outcome->failure ||
            complain_of_model(probe, probe->model,
                              "it answers to any name, so use the listed one for --model "
                              "and put yours in --model-label",
                              error));
}

/* A server that drops images in silence would be measured on text alone. */
static bool check_images(struct target *target, struct probe *probe, struct image_spec images,
                         struct error *error)
{
    if (!images.most || !probe->generated)
        return true;

    int64_t pixels = 0;
    struct image_spec heaviest = images_heaviest(&images, &pixels);

    target->dialect.image_tokens =
        pixels / LEAST_PIXELS_A_TOKEN; /* for the cap, until it is seen */

    const struct reply *reply = target_show(target, heaviest, error);
    if (!reply)
        return false;

    int64_t more = reply->outcome.usage.prompt - probe->prompt_tokens;
    if (reply->outcome.failure && reply->outcome.failure != FAILURE_RATE_LIMITED)
        return fail(error, EXIT_USAGE,
                    "the server refuses a prompt with images (%s); serve a vision model, or leave "
                    "out images",
                    reply->outcome.message);
    if (probe->prompt_tokens > 0 && reply->outcome.usage.prompt > 0 && more <= MARKS_DIFFER_BY)
        return fail(
            error, EXIT_USAGE,
            "the server counts no tokens for images, so it drops them; serve a vision model, or "
            "leave out images");
    if (probe->prompt_tokens <= 0 || more <= 0)
        return true;
    target->dialect.image_tokens = more / (images.files ? 1 : images.most) + 1;
    if (!images.files && !strchr(images.sizes, ','))
        probe->image_tokens = more / images.most * images.least;
    return true;
}

/* Infinity does, unless it is started with --lengths-via-tokenize. */
static void note_character_counts(struct target *target, struct probe *probe,
                                  const struct notices *notices)
{
    const char *engine = json_get_text_or(probe->identity.facts, "engine", "infinity");

    if (target->dialect.api->generates || probe->prompt_tokens < LEAST_CHARACTERS ||
        strcmp(engine, "infinity") != 0)
        return;
    client_quirks(target->client)->counts_characters = true;
    probe->prompt_tokens = -1;
    notify(notices,
           "the server counts characters in place of tokens, so its counts are not used; start "
           "Infinity with --lengths-via-tokenize");
}

/* Sets the target's dialect, with all the fields that it is to have if the server takes them.
 * Returns those that are ours, or NULL if interrupted. */
static json_t *choose_dialect(struct target *target, const struct probe_options *options,
                              const struct probe *probe, struct error *error)
{
    struct dialect *dialect = &target->dialect;

    if (options->api->generates)
        *dialect =
            dialect_bare(options->api, probe->identity.prefix, probe->model, options->streams);
    else if (!routes_try(target, &probe->identity, options->api, probe->model, dialect, error))
        return NULL;

    json_t *optional = api_fields(dialect->streams ? dialect->api->usage_fields : NULL);
    json_replace(&dialect->fields,
                 dialect_bare(dialect->api, "", probe->model, dialect->streams).fields);
    json_object_update_new(optional, api_fields(dialect->api->usual_fields));
    json_object_update(optional, (json_t *)options->optional);
    json_object_update(dialect->fields, optional);
    json_object_update(dialect->fields, (json_t *)options->required);
    return optional;
}

static const struct outcome *find_dialect(struct target *target,
                                          const struct probe_options *options, struct probe *probe,
                                          struct error *error)
{
    json_t *optional = choose_dialect(target, options, probe, error);
    const struct outcome *outcome = optional ? ask_with(target, NULL, NULL, error) : NULL;

    if (is_not_found(outcome) && path_is_guessed(target, probe))
        outcome = ask_at_own_path(target, probe, error);
    if (outcome && outcome_failed(outcome, FAILED_BAD_BODY))
        outcome = find_refused(target, options, optional, probe, error)
                      ? ask_with(target, NULL, NULL, error)
                      : NULL;
    json_decref(optional);
    return outcome;
}

bool probe_server(struct target *target, const struct probe_options *options, struct probe *probe,
                  struct error *error)
{
    *probe = (struct probe){.refused = json_array(), .model = options->model};
    client_set_api(target->client, options->api);
    if (!identity_find_api(target->client, options->is_starting ? NULL : &options->notices,
                           &probe->identity, error) ||
        !choose_model(target, probe, &probe->model, error))
        return false;

    const struct outcome *outcome = find_dialect(target, options, probe, error);
    if (!outcome || !judge(target, probe, outcome, &options->notices, error) ||
        !reply_model_check(&probe->identity, probe->model, outcome, error))
        return false;
    client_quirks(target->client)->sends_finish_reasons = outcome->finish_reason[0];
    probe->generated = !outcome->failure;
    probe->generated_at = clock_now();
    probe->is_down = is_down(outcome) || outcome->failure == FAILURE_RATE_LIMITED;
    snprintf(probe->failure, sizeof probe->failure, "%s", outcome->failure ? outcome->message : "");
    probe->prompt_tokens = outcome->usage.prompt;
    probe->sends_usage = !outcome_tokens_estimated(outcome);
    probe->streams = connection_reply(client_connection(target->client, 0))->form == FORM_EVENTS;
    probe->dialect = target->dialect.api->dialect;
    if (!interrupt_sleep_until(clock_now() + CLOSE_WATCH, error) ||
        !check_unlisted_model(target, probe, error) ||
        !check_images(target, probe, options->images, error) ||
        !identity_find_engine(target->client, probe->model, &probe->identity, error))
        return false;
    note_character_counts(target, probe, &options->notices);
    return true;
}

void probe_free(struct probe *probe)
{
    identity_free(&probe->identity);
    json_decref(probe->refused);
    *probe = (struct probe){0};
}

/* A busy server may fail to say something; only a different answer is a change. */
static const char *changed_fact(const struct probe *probe, const struct identity *now)
{
    const char *name = NULL;
    json_t *value = NULL;

    if (now->models && identity_model(&probe->identity, probe->model) &&
        !identity_model(now, probe->model))
        return "model";
    json_object_foreach(now->facts, name, value)
    {
        const json_t *before = json_object_get(probe->identity.facts, name);

        if (json_known(value) && json_known(before) && !json_equal(value, before))
            return name;
    }
    return NULL;
}

/* A restart can be too quick to be seen, so this follows every failed cell. */
static bool is_same_server(struct target *target, const struct probe *probe, struct error *error)
{
    struct identity now;
    bool found = identity_find_api(target->client, NULL, &now, error) &&
                 identity_find_engine(target->client, probe->model, &now, error);
    const char *changed = found ? changed_fact(probe, &now) : NULL;
    bool same = !changed || fail(error, EXIT_ENVIRONMENT,
                                 "the server came back with another %s; start the earlier one and "
                                 "run the same command to resume",
                                 changed);

    identity_free(&now);
    return same && interrupt_check(error);
}

bool probe_recovery(struct target *target, const struct probe *probe, struct launch *server,
                    const struct notices *notices, struct error *error)
{
    nanos deadline = clock_now() + RECOVERY_PATIENCE;

    for (bool was_down = false;; was_down = true) {
        const struct outcome *outcome = ask_with(target, NULL, NULL, error);

        if (!outcome)
            return false;
        if (!is_down(outcome))
            return is_same_server(target, probe, error);
        if (clock_now() > deadline || (server && launch_ending(server).has_ended))
            return fail(error, EXIT_ENVIRONMENT, "the server stays down (%s)%s", outcome->message,
                        server ? "" : "; start it and run the same command to resume");
        if (!was_down && !server)
            notify(notices, "the server is down; waiting up to %.0f s for it",
                   to_seconds(RECOVERY_PATIENCE));
        if (!interrupt_sleep_until(clock_now() + SECOND / 2, error))
            return false;
    }
}
