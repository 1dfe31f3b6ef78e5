/* What a deployment adds to the observation of a window, and what it learns from the replies. */
#include "server/deployment.h"
#include "server/reply_model.h"

/* A reply that the context window cuts short has hit a limit, and says nothing of ignore_eos. */
static bool stopped_early(const struct exchange *exchange)
{
    return !outcome_hit_limit(&exchange->outcome) &&
           outcome_tokens(&exchange->outcome) < exchange->output_tokens;
}

static void learn_lengths(struct reply_lengths *lengths, const struct observation *seen)
{
    int64_t longest_asked = 0;
    bool all_early = seen->servers.force_lengths;

    for (size_t i = 0; i < seen->window->exchanges.count; i++) {
        const struct exchange *exchange = window_exchange(seen->window, i);
        bool is_early = stopped_early(exchange);

        all_early &= is_early && !exchange->outcome.failure;
        longest_asked = later(longest_asked, exchange->output_tokens);
        if (!exchange->outcome.failure)
            lengths->longest = later(lengths->longest, is_early ? outcome_tokens(&exchange->outcome)
                                                                : exchange->output_tokens);
    }
    /* A server that has reached this length before may stop early just now and then. */
    lengths->are_natural |= all_early && longest_asked > lengths->longest;
}

static void count_wrong_models(struct probe *probe, struct observation *seen)
{
    struct buffer other = {0};

    for (size_t i = 0; i < seen->window->exchanges.count; i++) {
        const struct outcome *outcome = &window_exchange(seen->window, i)->outcome;

        if (outcome->failure ||
            reply_model_is_right(&probe->identity, probe->model, &outcome->model))
            continue;
        if (!seen->servers.wrong_models++)
            reply_model_describe(&probe->identity, probe->model, &outcome->model, &other);
    }
    slice_copy(buffer_slice(&other), seen->servers.wrong_model, sizeof seen->servers.wrong_model);
    buffer_free(&other);
}

static bool reused_prompts(const struct deployment *deployment, const struct observation *seen)
{
    const struct workload_spec *workload = &seen->load->workload;
    uint64_t conversations = seen->window->exchanges.count / (uint64_t)workload_turns(workload);
    uint64_t used_before = deployment->study->is.shuffle ? 0 : workload->first_prompt;

    if (workload->log)
        return deployment->logged_requests_sent + conversations > workload->log->requests.count ||
               deployment->logged_requests_sent > workload->first_prompt;
    conversations *= (uint64_t)later(1, workload->items);
    if (workload->input.mean)
        return workload_repeats_text(&deployment->workload, workload);
    return !workload->trace && !workload->agents &&
           used_before + conversations > deployment->inputs->prompts.list.count;
}

void deployment_observe(struct deployment *deployment, struct observation *seen,
                        const struct notices *notices)
{
    const struct settings *is = &deployment->study->is;
    struct server *first = deployment->servers;

    seen->wall_offset = client_clock(first->target.client)->wall_offset;
    seen->servers = (struct server_facts){
        .count = deployment->count,
        .authorities = deployment->authorities,
        .engine = json_get_text(first->probe.identity.facts, "engine"),
        .force_lengths = deployment_forces_lengths(deployment),
    };
    seen->prompts.are_shuffled = is->shuffle || deployment->classes;
    if (deployment->classes) /* the rest is each class's own */
        return;
    seen->prompts = (struct prompt_facts){
        .context_tokens = deployment_context_tokens(deployment),
        .short_prompt = first->probe.prompt_tokens,
        .query_tokens = is->query_tokens,
        .image_tokens = first->probe.image_tokens,
        .were_counted = deployment->tokens.counting != COUNTING_BY_GUESS,
        .are_fresh = is->fresh_prompts,
        .are_shuffled = is->shuffle,
        .were_reused = reused_prompts(deployment, seen),
        .file = &deployment->inputs->prompts,
        .extra_body = is->extra_body,
    };
    count_wrong_models(&first->probe, seen);
    learn_lengths(&deployment->lengths, seen);
    if (seen->load->workload.log)
        deployment->logged_requests_sent += seen->window->exchanges.count;
    if (seen->load->workload.log && seen->prompts.were_reused && is->fresh_prompts)
        notify(
            notices,
            "the lines of %s are being sent again, so a prefix cache may serve them; use a longer "
            "log, or turn the cache off",
            is->replay);
}
