/* What the server made of the prompts. */
#include "run/judge/judge.h"

#include <stdlib.h>

#define LEAST_SHARE_OF_COUNTED 0.95
#define LEAST_SHARE_OF_GUESSED 0.8
#define LEAST_CACHED_SHARE 0.02

enum { LEAST_CUT_OF_COUNTED = 16, LEAST_CUT_OF_GUESSED = 100, WORDS_OF_USUAL_QUERY = 6 };

/* Over 1%, and over 2 tokens for each prompt. */
static bool is_miss(int64_t miss, int64_t asked, int64_t prompts)
{
    return llabs(miss) > 2 * prompts && 100 * llabs(miss) > asked;
}

static int64_t count_prompts(const struct exchange *exchange)
{
    return later(1, exchange->outcome.items);
}

/* By the server's count, of which a query or images may have taken a part. */
static int64_t miss_of(const struct exchange *exchange)
{
    int64_t miss = exchange->outcome.usage.prompt - exchange->input_tokens;

    return miss > 0 ? later(0, miss - exchange->extra_tokens) : miss;
}

/* The least that a server should count for the request's query or images. Most count a query with
 * each document, but one may count it once, or never, as its count of the usual query shows. */
static int64_t least_extra(const struct exchange *exchange, struct prompt_facts facts)
{
    int64_t items = exchange->outcome.items, query = facts.query_tokens;
    int64_t templates = exchange->extra_tokens - items * query;
    int64_t beside_once = exchange->outcome.usage.prompt - exchange->input_tokens - query;

    if (!items)
        return exchange->extra_tokens ? facts.image_tokens : 0;
    if (templates < items * WORDS_OF_USUAL_QUERY)
        return 0;
    return beside_once >= 0 && beside_once <= templates ? query : items * query;
}

/* Servers of batches cut each item to their window, and often by only a little. */
static bool was_cut(const struct exchange *exchange, struct prompt_facts facts)
{
    int64_t used = exchange->outcome.usage.prompt, prompts = count_prompts(exchange);
    bool counted = facts.were_counted && exchange->input_tokens;
    int64_t own = counted ? exchange->input_tokens : exchange->least_tokens;
    int64_t sent = own + (counted || !exchange->outcome.items ? least_extra(exchange, facts) : 0);

    if (used <= 0)
        return false;
    if (facts.context_tokens && used >= prompts * (facts.context_tokens - 1) &&
        used <= prompts * facts.context_tokens && (!counted || own + exchange->extra_tokens > used))
        return true; /* it fills the window to the brim */
    if (counted && exchange->outcome.items)
        return used < sent && is_miss(sent - used, sent, prompts);
    return sent - used > (counted ? LEAST_CUT_OF_COUNTED : LEAST_CUT_OF_GUESSED) &&
           (double)used <
               (counted ? LEAST_SHARE_OF_COUNTED : LEAST_SHARE_OF_GUESSED) * (double)sent;
}

static bool missed_length(const struct exchange *exchange, struct prompt_facts facts)
{
    return exchange->input_tokens &&
           is_miss(miss_of(exchange), exchange->input_tokens, count_prompts(exchange)) &&
           !was_cut(exchange, facts);
}

/* A cache may keep the template's opening, and whatever is shared on purpose. */
static bool was_cached(const struct exchange *exchange, struct prompt_facts facts)
{
    const struct usage *usage = &exchange->outcome.usage;
    int64_t own = exchange->shared_tokens ? exchange->own_tokens : exchange->least_tokens;

    return usage->cached > 0 &&
           (usage->cached > exchange->shared_tokens + later(0, facts.short_prompt) ||
            2 * (usage->prompt - usage->cached) < own);
}

/* The successful requests that meet a test. */
struct prompt_matches {
    size_t count, of;
    const struct exchange *first;
    int64_t cached;
};

static struct prompt_matches find_matches(bool (*test)(const struct exchange *,
                                                       struct prompt_facts),
                                          const struct window *window, struct prompt_facts facts)
{
    struct prompt_matches found = {0};

    for (size_t i = 0; i < window->exchanges.count; i++) {
        const struct exchange *exchange = window_exchange(window, i);

        found.of += !exchange->outcome.failure;
        if (exchange->outcome.failure || !test(exchange, facts))
            continue;
        found.first = found.count++ ? found.first : exchange;
        found.cached += exchange->outcome.usage.cached;
    }
    return found;
}

static void judge_lengths(struct record *cell, const struct window *window,
                          struct prompt_facts facts)
{
    struct prompt_matches cut = find_matches(was_cut, window, facts),
                          missed = find_matches(missed_length, window, facts);
    int64_t whole = cut.first && cut.first->input_tokens
                        ? cut.first->input_tokens + least_extra(cut.first, facts)
                        : 0;

    if (cut.first && whole > cut.first->outcome.usage.prompt)
        verdict_raise(cell, FLAG_PROMPT_CUT,
                      "the server cut %zu of %zu prompts, such as from %lld tokens to %lld",
                      cut.count, cut.of, (long long)whole,
                      (long long)cut.first->outcome.usage.prompt);
    else if (cut.first)
        verdict_raise(cell, FLAG_PROMPT_CUT,
                      "the server cut %zu of %zu prompts, such as to %lld tokens", cut.count,
                      cut.of, (long long)cut.first->outcome.usage.prompt);
    else if (missed.first && missed.first->outcome.usage.prompt > 0)
        verdict_raise(cell, FLAG_PROMPT_LENGTH,
                      "%zu of %zu prompts missed their length, such as %lld tokens against %lld",
                      missed.count, missed.of, (long long)missed.first->outcome.usage.prompt,
                      (long long)missed.first->input_tokens);
    else if (missed.first)
        verdict_raise(
            cell, FLAG_PROMPT_LENGTH,
            "the server gave no count for %zu of %zu prompts, so their lengths are unchecked",
            missed.count, missed.of);
}

void judge_prompts(struct record *cell, const struct observation *seen)
{
    struct prompt_matches hits = find_matches(was_cached, seen->window, seen->prompts);
    long long length = seen->load->workload.input.mean;
    double share = (double)hits.cached / record_number(cell, FIELD_PROMPT_TOKENS);

    judge_lengths(cell, seen->window, seen->prompts);
    if (share > LEAST_CACHED_SHARE)
        verdict_raise(cell, FLAG_CACHE_HITS,
                      "a prefix cache served %zu of %zu prompts, and %.0f%% of all prompt tokens",
                      hits.count, hits.of, 100 * share);
    if (length < record_integer(cell, FIELD_INPUT_TOKENS))
        verdict_raise(
            cell, FLAG_SHORTENED,
            "the prompts were shortened to %lld tokens, so that the output fits the window of %lld",
            length, (long long)seen->prompts.context_tokens);
}

/* By the server's counts; NAN if it gave none. */
static double mean_miss(const struct window *window)
{
    double sum = 0, count = 0;

    for (size_t i = 0; i < window->exchanges.count; i++) {
        const struct exchange *exchange = window_exchange(window, i);

        if (exchange->outcome.failure || !exchange->input_tokens ||
            exchange->outcome.usage.prompt <= 0)
            continue;
        sum += (double)miss_of(exchange);
        count += (double)count_prompts(exchange);
    }
    return count > 0 ? sum / count : NAN;
}

/* Where the prompts had another length than was planned, or an unknown one, puts that in
 * input_tokens and the plan's in planned_input_tokens. */
void judge_delivered_length(struct record *cell, const struct observation *seen)
{
    int64_t planned = record_integer(cell, FIELD_INPUT_TOKENS);
    int64_t delivered = seen->load->workload.input.mean;
    double miss = mean_miss(seen->window);

    if (!planned || !record_bool(cell, FIELD_VALID))
        return;
    if (isnan(miss) && !seen->prompts.were_counted)
        delivered = -1;
    else if (!isnan(miss) && is_miss(llround(miss), delivered, 1))
        delivered = later(1, delivered + llround(miss));
    if (delivered == planned)
        return;
    record_set_integer(cell, FIELD_PLANNED_INPUT_TOKENS, planned);
    record_set_count(cell, FIELD_INPUT_TOKENS, delivered);
}
