#include "predict/model/words.h"

#include "predict/model/layout.h"

#include <stdio.h>

const char *const part_names[PART_COUNT] = {"weights", "KV cache", "compute", "link", "overhead"};

const struct subject_words subject_words[SUBJECT_COUNT] = {
    [SUBJECT_DEVICE] = {"device", "this engine on this device"},
    [SUBJECT_PREFILL] = {"prefill", "the prompt's speed"},
    [SUBJECT_MEMORY] = {"memory", "the memory beside weights and cache"},
    [SUBJECT_POWER] = {"power", "the power"},
    [SUBJECT_SMALL_MODEL] = {"small_model", "so small a model"},
    [SUBJECT_LONG_CONTEXT] = {"long_context", "long contexts"},
    [SUBJECT_EXPERTS] = {"experts", "experts"},
    [SUBJECT_LATENT] = {"latent", "latent attention"},
    [SUBJECT_SLIDING] = {"sliding", "sliding windows"},
    [SUBJECT_LINEAR] = {"linear", "linear attention"},
    [SUBJECT_TENSOR] = {"tensor", "tensor parallelism on this link"},
    [SUBJECT_PIPELINE] = {"pipeline", "pipeline parallelism on this link"},
    [SUBJECT_EXPERT_PARALLEL] = {"expert_parallel", "expert parallelism"},
    [SUBJECT_DATA_PARALLEL] = {"data_parallel", "data parallelism"},
    [SUBJECT_BATCHING] = {"batching", "batching"},
    [SUBJECT_QUEUEING] = {"queueing", "users who wait their turn"},
    [SUBJECT_SPECULATION] = {"speculation", "speculation"},
    [SUBJECT_ENGINE] = {"engine", "this engine on any device"},
    [SUBJECT_COMPILER] = {"compiler",
                          "its maker's own software, of which tokdyno knows nothing and which may "
                          "be over ten times slower"},
};

void words_of_fitness(const struct question *question, const struct answer *answer, char *out,
                      size_t size)
{
    *out = '\0';
    if (answer->fitness == FITS_NOT_TOPOLOGY)
        layout_is_impossible(&question->model, &question->engine, question->layout, out, size);
    else if (answer->fitness == FITS_NOT_MEMORY)
        snprintf(out, size,
                 "needs %.1f GB%s (weights %.1f, KV cache %.1f, the engine %.1f), and %.1f GB are "
                 "usable",
                 answer->peak_memory_gb.value, answer->devices > 1 ? " on each device" : "",
                 answer->weights_gb, answer->kv_gb,
                 answer->peak_memory_gb.value - answer->weights_gb - answer->kv_gb,
                 answer->usable_gb);
    else if (answer->fitness == FITS_NOT_RATE)
        snprintf(out, size, "%g requests a second are more than its capacity of %.3g",
                 question->demand.rate, answer->capacity_req_s.value);
    else if (answer->fitness == FITS_BATCH_ONLY)
        snprintf(out, size, "the first token takes %.0f minutes", answer->ttft_p50_ms.value / 6e4);
}

void words_of_unbacked(unsigned unbacked, char *out, size_t size)
{
    size_t length = 0;

    *out = '\0';
    if (unbacked & 1U << SUBJECT_ENGINE) /* which says more */
        unbacked &= ~(1U << SUBJECT_DEVICE);
    for (unsigned subject = 0; subject < SUBJECT_COUNT && length < size; subject++) {
        bool is_last = !(unbacked >> (subject + 1));

        if (unbacked & 1U << subject)
            length += (size_t)snprintf(out + length, size - length, "%s%s",
                                       !length   ? ""
                                       : is_last ? " or "
                                                 : ", ",
                                       subject_words[subject].phrase);
    }
}
