/* What each request says: a prompt, behind a mark that no cache has seen. */
#pragma once

#include "wire/request.h"
#include "workload/prompts.h"

#include <stdint.h>

/* Probes and warm-ups never ask for more. */
enum { UNMEASURED_TOKENS = 16 };

struct workload {
    const struct prompts *prompts;
    bool fresh;
    uint64_t invocation; /* random, so that a second invocation repeats no mark and no id */
    uint64_t asked, mark;
};

/* A question and the text that it points to. */
struct asking {
    struct question question;
    const char *prompt_id;
    char id[48], mark[16];
};

void workload_start(struct workload *workload, const struct prompts *prompts, bool fresh);

/* `position` picks the prompt, going round the list. */
void workload_measured(struct workload *workload, uint64_t position, int64_t max_tokens,
                       struct asking *asking);

/* A short prompt of its own, so that it neither primes a cache nor fails for a long one. */
void workload_unmeasured(struct workload *workload, int64_t max_tokens, struct asking *asking);
