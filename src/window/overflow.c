#include "window/overflow.h"

#include <strings.h>

/* No status code means this, so the words of vLLM, SGLang, llama.cpp, TensorRT-LLM, TGI, OpenAI and
 * Anthropic have to tell. */
static bool speaks_of_window(const char *message)
{
    static const char *const phrases[] = {"context length",     "context size",
                                          "context window",     "context_length",
                                          "max_model_len",      "maximum model length",
                                          "max_seq_len",        "max_input_len",
                                          "prompt is too long", "tokens + `max_new_tokens`"};

    for (; message && *message; message++)
        for (size_t i = 0; i < COUNT_OF(phrases); i++)
            if (!strncasecmp(message, phrases[i], strlen(phrases[i])))
                return true;
    return false;
}

bool exchange_overflowed(const struct observation *seen, const struct exchange *exchange)
{
    const struct outcome *outcome = &exchange->outcome;
    int64_t window = seen->prompts.context_tokens;
    bool is_over = window && exchange->input_tokens + exchange->output_tokens >= window;

    if (!seen->load->workload.agents)
        return false;
    if (!outcome->failure)
        return (is_over ||
                slice_starts(slice_of(outcome->finish_reason), "model_context_window")) &&
               outcome_hit_limit(outcome) && outcome_has_count(outcome) &&
               outcome_tokens(outcome) < exchange->output_tokens;
    if (outcome_failed(outcome, FAILED_BAD_BODY | FAILED_TOO_LARGE))
        return is_over || speaks_of_window(outcome->message);
    /* A full cache fails in the same words as a long prompt. */
    return (is_over || !window) && speaks_of_window(outcome->message);
}
