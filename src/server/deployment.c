#include "server/deployment.h"

#include "load/parallel/parallel.h"

#include <math.h>
#include <stdlib.h>

/* Until the probe has seen the server's own. The longest known templates are a little shorter. */
enum { GUESSED_TEMPLATE_TOKENS = 128 };
enum { WAKE_TOKENS = 4 };

/* A key read with $(cat FILE) or from a Windows file often ends in white space. */
bool study_read_api_key(const struct study *study, struct buffer *key, struct error *error)
{
    /* The usual variable's key is that of the study's own server. */
    bool is_withheld = study->has_other_server && !study_chose(study, "api_key_env");
    const char *value = is_withheld ? NULL : getenv(study->is.api_key_env);

    buffer_add_slice(key, slice_trim(slice_of(value ? value : "")));
    if (key->length || !study_chose(study, "api_key_env") ||
        !strcmp(study->is.api_key_env, "OPENAI_API_KEY"))
        return true;
    /* The name is not repeated: it may be a key that was put here by mistake. */
    error_set(error, EXIT_USAGE, "that environment variable is not set; export the API key in it");
    return study_blame(study, "api_key_env", error);
}

bool study_check_connections(const struct study *study, long long concurrency, struct error *error)
{
    return parallel_check_limits(&study->url, study->is.source_addresses,
                                 study_count_servers(study), study->is.threads, concurrency, error);
}

struct image_spec study_images(const struct study *study, const struct image_files *files)
{
    const struct settings *is = &study->is;
    bool varies = json_known(json_object_get(study->values, "min_images"));
    struct image_spec images = {varies ? is->min_images : is->images, is->images,
                                .files = is->image_folder ? files : NULL};

    snprintf(images.sizes, sizeof images.sizes, "%s",
             is->image_size ? is->image_size : USUAL_IMAGE_SIZE);
    return images;
}

static void choose_fields(const struct deployment *deployment, json_t *required, json_t *optional)
{
    const struct study *study = deployment->study;
    static const char *const sampling[] = {"temperature", "top_p", "top_k"};

    if (input_files_force_lengths(deployment->inputs, deployment->study))
        json_put_bool(optional, "ignore_eos", true);
    for (size_t i = 0; i < COUNT_OF(sampling); i++) {
        json_t *value = json_object_get(study->values, sampling[i]);

        if (json_known(value))
            json_object_set(study_chose(study, sampling[i]) ? required : optional, sampling[i],
                            value);
    }
    if (study->is.extra_body)
        json_object_update(required, (json_t *)study->is.extra_body);
}

/* The total goes on from the last variant's. */
static void set_prices(struct token_budget *budget, const struct settings *is)
{
    double in = fmax(0, is->price_per_mtok_in);
    double cached = isnan(is->price_per_mtok_cached) ? in : is->price_per_mtok_cached;

    *budget = (struct token_budget){
        .cap = {(double)is->max_total_tokens, fmax(0, is->max_cost)},
        .prices = {in / 1e6, cached / 1e6, fmax(0, is->price_per_mtok_out) / 1e6},
        .template_tokens = GUESSED_TEMPLATE_TOKENS,
        .total = budget->total,
    };
}

static const char *authority_of(const struct server *server)
{
    return client_url(server->target.client)->authority;
}

/* Returns false. */
static bool blame(const struct deployment *deployment, size_t index, struct error *error)
{
    if (index)
        error_prefix(error, "the replica %s", deployment->authorities[index]);
    return false;
}

static bool check_same(const struct server *first, const struct server *replica, const char *what,
                       const json_t *of_first, const json_t *of_replica, struct error *error)
{
    struct buffer values = {0};

    if (!json_known(of_first) || !json_known(of_replica) || json_same(of_first, of_replica))
        return true;
    json_write(&values, of_first, 0);
    buffer_add_text(&values, " and ");
    json_write(&values, of_replica, 0);
    error_set(error, EXIT_USAGE,
              "the replicas %s and %s differ in %s (%.400s); make each a variant of its own",
              authority_of(first), authority_of(replica), what, values.data);
    buffer_free(&values);
    return false;
}

static bool check_alike(const struct server *first, const struct server *replica,
                        struct error *error)
{
    static const char *const facts[] = {"engine",  "engine_version", "quant",
                                        "weights", "context_tokens", "reply_model"};
    bool alike =
        check_same(first, replica, "model", json_object_get(first->target.dialect.fields, "model"),
                   json_object_get(replica->target.dialect.fields, "model"), error);

    for (size_t i = 0; alike && i < COUNT_OF(facts); i++)
        alike = check_same(first, replica, facts[i],
                           json_object_get(first->probe.identity.facts, facts[i]),
                           json_object_get(replica->probe.identity.facts, facts[i]), error);
    return alike && check_same(first, replica, "the fields that they refuse", first->probe.refused,
                               replica->probe.refused, error);
}

static bool add_server(struct deployment *deployment, const struct probe_options *options,
                       struct error *error)
{
    const struct settings *is = &deployment->study->is;
    struct client_settings settings = {
        .api_key = deployment->api_key.length ? deployment->api_key.data : NULL,
        .headers = is->headers,
        .ca_file = is->ca_file,
        .source_addresses = is->source_addresses,
        .first_output_timeout = from_seconds(is->request_timeout_s),
        .stall_timeout = from_seconds(is->stall_timeout_s),
    };
    size_t index = deployment->count;
    struct server *server = &deployment->servers[index];

    server->target.client =
        client_new(study_server_url(deployment->study, index), &settings, error);
    if (!server->target.client)
        return false;
    client_set_budget(server->target.client, deployment->budget);
    server->target.workload = &deployment->workload;
    deployment->authorities[deployment->count++] = authority_of(server);
    if (!probe_server(&server->target, options, &server->probe, error))
        return blame(deployment, index, error);

    json_t *facts = deployment->servers->probe.identity.facts;
    if (json_get_integer(facts, "slots") != json_get_integer(server->probe.identity.facts, "slots"))
        json_object_del(facts, "slots"); /* the first no longer speaks for all */
    return !index || check_alike(deployment->servers, server, error);
}

static bool add_servers(struct deployment *deployment, const struct notices *notices,
                        struct error *error)
{
    const struct study *study = deployment->study;
    size_t count = study_count_servers(study);
    json_t *required = json_object(), *optional = json_object();
    struct probe_options options = {
        study->is.model,  api_named(study->is.api),
        required,         optional,
        *notices,         study->server.command != NULL,
        study->is.stream, study_images(study, &deployment->inputs->images)};
    bool added = true;

    choose_fields(deployment, required, optional);
    deployment->servers = memory_zeroed(count, sizeof *deployment->servers);
    deployment->authorities = memory_zeroed(count, sizeof *deployment->authorities);
    while (added && deployment->count < count)
        added = add_server(deployment, &options, error);
    json_decref(required);
    json_decref(optional);
    return added;
}

static bool connect_own(struct deployment *deployment, const struct notices *notices,
                        struct error *error)
{
    const struct study *study = deployment->study;

    workload_start(&deployment->workload, &deployment->inputs->prompts, study->is.fresh_prompts);
    return study_read_api_key(study, &deployment->api_key, error) &&
           add_servers(deployment, notices, error);
}

static bool connect_classes(struct deployment *deployment, const struct notices *notices,
                            struct error *error)
{
    const struct study *study = deployment->study;

    deployment->classes = memory_zeroed(study->classes.count, sizeof *deployment->classes);
    for (size_t i = 0; i < study->classes.count; i++)
        deployment->classes[i] = (struct deployment){
            study_class(study, i), input_files_of_class(deployment->inputs, i), deployment->budget};
    for (size_t i = 0; i < study->classes.count; i++) {
        bool connected = connect_own(&deployment->classes[i], notices, error);

        deployment->servers = deployment->classes->servers;
        deployment->authorities = deployment->classes->authorities;
        deployment->count = deployment->classes->count;
        if (!connected) {
            error_prefix(error, "the class %s", study_class(study, i)->class_name);
            return false;
        }
        deployment_close_connections(&deployment->classes[i]);
    }
    return true;
}

bool deployment_connect(struct deployment *deployment, const struct notices *notices,
                        struct error *error)
{
    const struct study *study = deployment->study;
    struct token_budget *budget = deployment->budget;
    int64_t longest_template = 0;

    if (budget)
        set_prices(budget, &study->is);
    if (!(study->classes.count ? connect_classes : connect_own)(deployment, notices, error))
        return false;
    for (size_t i = 0; i < deployment_count_classes(deployment); i++) {
        int64_t tokens = deployment_probe(deployment_class(deployment, i))->prompt_tokens;

        longest_template = later(longest_template, tokens > 0 ? tokens : GUESSED_TEMPLATE_TOKENS);
    }
    if (budget)
        budget->template_tokens = longest_template;
    if (deployment_proxy(deployment))
        notify(notices,
               "requests pass through the proxy %s, whose delays count as the server's; to measure "
               "without it, list the server in NO_PROXY",
               deployment_proxy(deployment));
    parallel_warn_of_loopback(&study->url, notices);
    return true;
}

void deployment_disconnect(struct deployment *deployment)
{
    for (size_t i = 0; deployment->classes && i < deployment_count_classes(deployment); i++)
        deployment_disconnect(&deployment->classes[i]);
    if (deployment->classes) {
        free(deployment->classes);
        *deployment =
            (struct deployment){deployment->study, deployment->inputs, deployment->budget};
    }
    for (size_t i = 0; i < deployment->count; i++) {
        struct server *server = &deployment->servers[i];

        probe_free(&server->probe);
        client_free(server->target.client);
        json_decref(server->target.dialect.fields);
    }
    free(deployment->servers);
    free(deployment->authorities);
    free(deployment->reference);
    workload_free(&deployment->workload);
    buffer_free(&deployment->api_key);
    *deployment = (struct deployment){deployment->study, deployment->inputs, deployment->budget};
}

void deployment_resume_logs(struct deployment *deployment, const struct records *cells)
{
    for (size_t i = 0; i < deployment_count_classes(deployment); i++) {
        struct deployment *own = deployment_class(deployment, i);
        int64_t sent = 0;

        FOR_EACH_RECORD (cell, cells)
            sent += deployment->classes
                        ? json_get_integer(json_array_get(record_json(cell, FIELD_CLASSES), i),
                                           field_name(FIELD_N_REQUESTS))
                        : record_integer(cell, FIELD_N_REQUESTS);
        own->logged_requests_sent = (uint64_t)later(sent, (int64_t)own->logged_requests_sent);
    }
}

const struct probe *deployment_probe(const struct deployment *deployment)
{
    static const struct probe none;

    return deployment->count ? &deployment->servers->probe : &none;
}

long long deployment_context_tokens(const struct deployment *deployment)
{
    return json_get_integer(deployment_probe(deployment)->identity.facts, "context_tokens");
}

/* Of all classes and replicas; NULL past the last. */
static struct server *server_at(const struct deployment *deployment, size_t index)
{
    for (size_t i = 0; i < deployment_count_classes(deployment); i++) {
        const struct deployment *own = deployment_class(deployment, i);

        if (index < own->count)
            return &own->servers[index];
        index -= own->count;
    }
    return NULL;
}

#define FOR_EACH_SERVER(name, deployment)                                                          \
    for (size_t name##_index = 0; server_at(deployment, name##_index); name##_index++)             \
        for (struct server *name = server_at(deployment, name##_index); name; name = NULL)

bool deployment_is_spread(const struct deployment *deployment)
{
    FOR_EACH_SERVER (server, deployment)
        if (strcmp(authority_of(server), authority_of(deployment->servers)) != 0)
            return true;
    return deployment->count > 1;
}

const char *deployment_proxy(const struct deployment *deployment)
{
    FOR_EACH_SERVER (server, deployment)
        if (route_proxy(client_route(server->target.client)))
            return route_proxy(client_route(server->target.client));
    return NULL;
}

struct unmeasured_work deployment_unmeasured(const struct deployment *deployment)
{
    struct unmeasured_work sum = {0};

    FOR_EACH_SERVER (server, deployment) {
        sum.requests += server->target.unmeasured_requests;
        sum.tokens += server->target.unmeasured_tokens;
    }
    return sum;
}

bool deployment_forces_lengths(const struct deployment *deployment)
{
    return input_files_force_lengths(deployment->inputs, deployment->study) &&
           !json_list_has(deployment_probe(deployment)->refused, "ignore_eos");
}

const char *deployment_remote_host(const struct deployment *deployment)
{
    FOR_EACH_SERVER (server, deployment)
        if (!client_is_local(server->target.client))
            return client_url(server->target.client)->host;
    return NULL;
}

const struct url *deployment_hosted_url(const struct deployment *deployment)
{
    FOR_EACH_SERVER (server, deployment)
        if (!json_get_text(server->probe.identity.facts, "engine") &&
            route_is_public(client_route(server->target.client), client_url(server->target.client)))
            return client_url(server->target.client);
    return NULL;
}

const struct probe *deployment_worst_probe(const struct deployment *deployment)
{
    FOR_EACH_SERVER (server, deployment)
        if (!server->probe.generated)
            return &server->probe;
    return deployment_probe(deployment);
}

const struct token_counter *deployment_token_counter(struct deployment *deployment,
                                                     const struct notices *notices)
{
    struct server *first = deployment->servers;

    return tokens_counter(&deployment_class(deployment, 0)->tokens, &first->target,
                          &first->probe.identity, notices);
}

bool deployment_load(struct deployment *deployment, const struct load_spec *spec,
                     struct window *window, struct error *error)
{
    size_t classes = deployment_count_classes(deployment);
    struct target **targets = memory_zeroed(deployment->count * classes, sizeof *targets);
    struct load_spec capped = *spec;

    for (size_t i = 0; i < deployment->count * classes; i++)
        targets[i] = &deployment_class(deployment, i % classes)->servers[i / classes].target;
    if (deployment->budget)
        capped.budget = *deployment->budget;
    capped.budget.lengths_are_counted = true;
    for (size_t i = 0; i < classes; i++)
        capped.budget.lengths_are_counted &= !deployment_class(deployment, i)->tokens.has_guessed;

    bool ran = parallel_run(targets, deployment->count, deployment->study->is.threads, &capped,
                            window, error);
    free(targets);
    if (deployment->budget)
        charges_add(&deployment->budget->total, &window->charges);
    return window->charges.hit_cap
               ? fail(error, EXIT_INTERRUPTED, "the cap leaves no room for the cell")
               : ran;
}

/* A vision model's encoder is warmed up too. */
static struct workload_spec unmeasured_workload(const struct deployment *deployment,
                                                long long output_tokens)
{
    int64_t least = client_quirks(deployment->servers->target.client)->least_max_tokens;

    return (struct workload_spec){
        .output.mean = later(output_tokens ? output_tokens : UNMEASURED_TOKENS, least),
        .images = study_images(deployment->study, NULL),
        .is_unmeasured = true};
}

bool deployment_exercise(struct deployment *deployment, long long concurrency,
                         long long output_tokens, nanos duration, struct error *error)
{
    struct load_spec spec = {LOAD_BURST, unmeasured_workload(deployment, output_tokens),
                             .concurrency = concurrency, .min_window = duration};
    struct window window;

    for (size_t i = 0; deployment->classes && i < deployment_count_classes(deployment); i++)
        ARRAY_PUSH(spec.classes, (struct load_class){
                                     deployment->classes[i].study->class_share,
                                     unmeasured_workload(&deployment->classes[i], output_tokens)});

    bool ran = deployment_load(deployment, &spec, &window, error);
    free(spec.classes.items);
    window_free(&window);
    return ran;
}

/* The first server comes last. */
bool deployment_wake(struct deployment *deployment, struct error *error)
{
    size_t count = deployment->count * deployment_count_classes(deployment);

    for (size_t i = 1; i <= count; i++) {
        struct target *target = &server_at(deployment, i % count)->target;

        if (!target_ask(target, &target->dialect, WAKE_TOKENS, error))
            return false;
    }
    return true;
}

bool deployment_recover(struct deployment *deployment, struct launch *launch,
                        const struct notices *notices, struct error *error)
{
    FOR_EACH_SERVER (server, deployment)
        if (!probe_recovery(&server->target, &server->probe, launch, notices, error))
            return blame(deployment, server_index % deployment->count, error);
    return true;
}

void deployment_close_connections(struct deployment *deployment)
{
    FOR_EACH_SERVER (server, deployment)
        client_close_connections(server->target.client);
}
