#include "study/api_keys.h"

#include "api/api.h"
#include "study/keys.h"

enum { USUAL_DOCUMENTS = 10 };

enum need {
    GENERATION = 1,
    BATCHES = 2,
    IMAGES = 4,
    FORCED_LENGTHS = 8,
    QUERY = 16,
    OWN_BODIES = 32,   /* that tokdyno composes, and no log gives */
    IS_TOLD = 64,      /* beside a log it is passed over with a note, as beside a trace */
    OWN_LENGTHS = 128, /* which agent sessions have of themselves, as they have their own pauses */
    SESSIONS = 256,
};

static const struct {
    const char *key;
    unsigned needs;
    const char *neutral; /* as JSON; NULL for its default */
} uses[] = {
    {"output_tokens", GENERATION | OWN_BODIES | OWN_LENGTHS | IS_TOLD, "null"},
    {"input_tokens", OWN_BODIES | OWN_LENGTHS | IS_TOLD, "null"},
    {"batch_size", BATCHES | OWN_BODIES},
    {"stream", GENERATION, "false"},
    {"ignore_eos", GENERATION | FORCED_LENGTHS | OWN_BODIES, "false"},
    {"temperature", GENERATION | OWN_BODIES, "null"},
    {"top_p", GENERATION | OWN_BODIES},
    {"top_k", GENERATION | OWN_BODIES},
    {"output_spread", GENERATION | OWN_BODIES | OWN_LENGTHS},
    {"file_lengths", GENERATION | OWN_BODIES | OWN_LENGTHS},
    {"turns", GENERATION | OWN_BODIES | OWN_LENGTHS},
    {"think_time_s", GENERATION | OWN_BODIES | OWN_LENGTHS},
    {"trace", GENERATION | OWN_BODIES | OWN_LENGTHS},
    {"keep_answers", GENERATION},
    {"perplexity_text", GENERATION},
    {"images", IMAGES | OWN_BODIES | OWN_LENGTHS},
    {"min_images", IMAGES | OWN_BODIES | OWN_LENGTHS},
    {"query_tokens", QUERY | OWN_BODIES},
    {"image_size", IMAGES | OWN_BODIES | OWN_LENGTHS},
    {"image_folder", IMAGES | OWN_BODIES | OWN_LENGTHS},
    {"prompts", OWN_BODIES | OWN_LENGTHS},
    {"filler", OWN_BODIES | OWN_LENGTHS},
    {"input_spread", OWN_BODIES | OWN_LENGTHS},
    {"shared_prefix_tokens", OWN_BODIES | OWN_LENGTHS},
    {"shared_prefixes", OWN_BODIES | OWN_LENGTHS},
    {"extra_body", OWN_BODIES},
    {"idle_gap_s", OWN_LENGTHS},
    {"sessions", GENERATION | OWN_BODIES},
    {"session_scale", SESSIONS},
    {"max_think_s", SESSIONS},
};

static unsigned lacks_of(const struct api *api, bool has_log, bool has_sessions)
{
    return (api->generates ? BATCHES : GENERATION) | (api->takes_images ? 0 : IMAGES) |
           (api->can_force_length ? 0 : FORCED_LENGTHS) | (api->has_query ? 0 : QUERY) |
           (has_log ? OWN_BODIES : 0) | (has_sessions ? OWN_LENGTHS : SESSIONS);
}

static void explain(unsigned lacked, const struct api *api, struct error *error)
{
    if (lacked & GENERATION)
        error_set(error, EXIT_USAGE, "the API %s generates no tokens; leave it out", api->name);
    else if (lacked & BATCHES)
        error_set(error, EXIT_USAGE,
                  "it is for embeddings and rerank, but api is %s; for concurrent requests, set "
                  "concurrency",
                  api->name);
    else if (lacked & IMAGES)
        error_set(error, EXIT_USAGE, "the API %s takes no images; use chat, responses or messages",
                  api->name);
    else if (lacked & QUERY)
        error_set(error, EXIT_USAGE, "it is for rerank, but api is %s; leave it out", api->name);
    else if (lacked & FORCED_LENGTHS)
        error_set(error, EXIT_USAGE, "the API %s cannot force a length; leave it out", api->name);
    else if (lacked & SESSIONS)
        error_set(error, EXIT_USAGE, "it is for agent sessions; set sessions, or leave it out");
    else if (lacked == OWN_LENGTHS)
        error_set(error, EXIT_USAGE,
                  "sessions have their own prompts, lengths and pauses; leave it out, and change "
                  "those with session_scale and max_think_s");
    else
        error_set(error, EXIT_USAGE, "the bodies of replay are sent as they are; leave it out");
}

bool api_keys_settle(const struct layer *keys, const struct layer *own, struct error *error)
{
    const struct api *api = api_named(json_get_text(keys->values, "api"));
    unsigned lacks = lacks_of(api, json_get_text(keys->values, "replay"),
                              json_get_text(keys->values, "sessions"));

    if (!json_known(json_object_get(keys->values, "batch_size")))
        json_object_set_new(keys->values, "batch_size",
                            api->generates || lacks & OWN_BODIES
                                ? json_null()
                                : json_pack("[i]", api->has_query ? USUAL_DOCUMENTS : 1));
    if (!api->generates && !own && json_known(json_object_get(keys->values, "price_per_mtok_in")) &&
        !json_known(json_object_get(keys->values, "price_per_mtok_out")))
        json_put_number(keys->values, "price_per_mtok_out", 0);
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        const char *key = uses[i].key;
        unsigned lacked = uses[i].needs & lacks;

        if (!lacked)
            continue;

        json_t *neutral =
            uses[i].neutral ? json_loads(uses[i].neutral, JSON_DECODE_ANY, NULL) : key_default(key);
        bool differs = !json_same(json_object_get(keys->values, key), neutral);
        /* A preset's lengths can go, but without its sessions it would be another load. */
        bool is_meant = json_object_get(own ? own->values : keys->places, key) ||
                        (!own && !strcmp(key, "sessions"));

        json_object_set_new(keys->values, key, neutral);
        if (!differs || !is_meant || (!(lacked & GENERATION) && uses[i].needs & IS_TOLD))
            continue;
        explain(lacked, api, error);
        return layer_blame(keys->places, key, error);
    }
    return true;
}
