#include "run/campaign/shard_record.h"

#include "base/os/file.h"
#include "base/text/text.h"
#include "net/proxy.h"
#include "run/provenance/conditions.h"
#include "run/provenance/public_study.h"
#include "study/shard.h"
#include "study/variant.h"

/* What decides a variant's cells, and is the same on every host. */
static json_t *keys_of(const struct study *variant)
{
    json_t *keys = conditions_of_study(variant, &(struct input_files){0});
    json_t *shown = variant_public_study(variant);

    for (const struct option *key = study_keys; key->name; key++)
        if (key->traits & KEY_PHASE)
            json_object_set(keys, key->name, json_object_get(shown, key->name));
    json_object_set(keys, "the phases", json_object_get(shown, "phase"));
    json_put_text(keys, "model", variant->is.model ? path_last_part(variant->is.model) : NULL);
    json_put_integer(keys, "launches", variant->is.launches);
    json_decref(shown);
    return keys;
}

/* The first variant gives all its keys, and the others those in which they differ from it. */
static void add_keys(json_t *all, const struct study *variant, bool is_first)
{
    json_t *keys = keys_of(variant), *value = NULL;
    struct buffer name = {0};
    const char *key = NULL;

    json_object_foreach(keys, key, value)
    {
        buffer_clear(&name);
        buffer_printf(&name, is_first ? "%s" : "%s in the variant %s", key, variant->variant);
        if (!json_same(value, json_object_get(all, key)))
            json_object_set(all, name.data, value);
    }
    buffer_free(&name);
    json_decref(keys);
}

/* A host reads only its own variants' files, and may keep them anywhere. So a file is named by the
 * first variant that uses it, which `users` remembers. `conditions` is NULL for another shard's. */
static void add_contents(json_t *contents, json_t *users, const struct study *variant,
                         const json_t *conditions)
{
    const char *const paths[] = {variant->is.prompts, variant->is.trace};
    static const char *const names[] = {"the prompts' content", "the trace's content"};
    struct buffer text = {0};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        buffer_clear(&text);
        buffer_printf(&text, "%zu %s", i, paths[i] ? paths[i] : "");
        if (!json_object_get(users, text.data))
            json_object_set_new(users, text.data,
                                json_sprintf("%s in the variant %s", names[i], variant->variant));
        json_object_set(contents, json_get_text(users, text.data),
                        json_object_get(conditions, names[i]));
    }
    buffer_free(&text);
}

bool shard_record_make(struct campaign *campaign, struct error *error)
{
    const struct shard *shard = study_shard(campaign->study);

    if (!shard->count)
        return true;

    json_t *names = json_array(), *own = json_array(), *keys = json_object();
    json_t *contents = json_object(), *users = json_object();
    bool good = true;

    for (size_t i = 0; good && i < shard->whole; i++) {
        size_t next = json_array_size(own);
        bool is_own = next < shard->share.count && shard->share.items[next] == i;
        struct study variant;

        good = study_open_of_whole(campaign->study, i, (struct fitting){.is_for_comparing = true},
                                   &variant, error);
        if (good) {
            json_array_append_new(names, json_string(variant.variant));
            if (is_own)
                json_array_append(own, json_array_get(names, i));
            add_keys(keys, &variant, !i);
            add_contents(contents, users, &variant,
                         is_own ? campaign->variants[next + 1].conditions : NULL);
        }
        study_free(&variant);
    }
    json_object_set(keys, "canary_variant", json_array_get(names, shard->canary));
    campaign->shard = json_pack("{sIsIsososososb}", "number", (json_int_t)shard->number, "count",
                                (json_int_t)shard->count, "variants", own, "all_variants", names,
                                "keys", keys, "contents", contents, "finished", false);
    json_decref(users);
    return good;
}

void shard_tell(const struct study *study, const struct notices *notices)
{
    const struct shard *shard = study_shard(study);
    struct study canary;
    struct error ignored;

    if (!shard->count)
        return;
    if (!shard->share.count)
        notify(notices,
               "the study has %zu variant%s for %lld shards, so this one has only the canary",
               shard->whole, plural((long long)shard->whole), shard->count);
    if (study_open_variant(study, 0, (struct fitting){0}, &canary, &ignored) && shard->count > 1 &&
        !proxy_is_this_machine(&canary.url))
        notify(notices,
               "the canary goes to %s; if other shards use that server at the same time, they "
               "disturb each other",
               canary.url.authority);
    study_free(&canary);
}

static bool has_valid(const struct records *cells)
{
    FOR_EACH_RECORD (cell, cells)
        if (record_bool(cell, FIELD_VALID))
            return true;
    return false;
}

bool shard_record_check_resume(const struct campaign *campaign, const struct records *variants,
                               const struct record_groups *cells_by_variant, struct error *error)
{
    const char *now = campaign->study->is.shard;

    FOR_EACH_RECORD (record, variants) {
        const char *then = json_get_text(record_json(record, FIELD_STUDY), "shard"),
                   *name = record_text_or(record, FIELD_NAME, "");

        if (strcmp(then ? then : "", now ? now : "") != 0)
            return fail(error, EXIT_USAGE,
                        "%s holds %s%s, and this is %s%s; choose another folder, or give "
                        "--results-dir in place of --out, and each shard gets its own",
                        campaign->folder.path, then ? "shard " : "a whole run", then ? then : "",
                        now ? "shard " : "a whole run", now ? now : "");
        if (now && has_valid(record_groups_get(cells_by_variant, name)) &&
            !json_list_has(json_object_get(campaign->shard, "variants"), name) &&
            json_list_has(json_object_get(campaign->shard, "all_variants"), name))
            return fail(error, EXIT_USAGE,
                        "%s holds cells of the variant %s, which is now another shard's, since the "
                        "variants have changed; put them back, and give new ones a study of their "
                        "own",
                        campaign->folder.path, name);
    }
    return true;
}

bool shard_record_save(struct campaign *campaign, struct error *error)
{
    struct record *canary = campaign->variants[0].record;
    bool owes = false;

    if (!campaign->shard || !canary || !campaign->folder.store)
        return true;
    for (size_t i = 0; i < study_count_variants(campaign->study); i++) {
        const struct variant_state *state = &campaign->variants[i];

        owes |= state->tally.missing || state->tally.invalid > state->tally.wrong ||
                state->tally.has_postponed;
    }
    json_put_bool(campaign->shard, "finished", !owes);
    record_set_json(canary, FIELD_SHARD, json_incref(campaign->shard));
    return store_save_setup(campaign->folder.store, campaign->shared_keys, canary, false, error);
}
