#include "workload/workload.h"

#include "base/random.h"

#include <inttypes.h>
#include <stdio.h>

/* Marks are twelve digits, which tokenizers split the same way whatever they are, so a prompt's
 * length does not vary. The stride shares no factor with the range, so no mark comes twice; it is
 * the golden section, so neighbours differ in their first digit. */
#define MARK_RANGE UINT64_C(1000000000000)
#define MARK_STRIDE UINT64_C(618033988749)

void workload_start(struct workload *workload, const struct prompts *prompts, bool fresh)
{
    *workload = (struct workload){prompts, fresh, random_fresh_seed(), 0, 0};
    workload->mark = workload->invocation % MARK_RANGE;
}

static void begin(struct workload *workload, const char *kind, struct asking *asking)
{
    workload->mark = (workload->mark + MARK_STRIDE) % MARK_RANGE;
    snprintf(asking->id, sizeof asking->id, "%08" PRIx64 "-%s%" PRIu64, workload->invocation >> 32,
             kind, ++workload->asked);
    snprintf(asking->mark, sizeof asking->mark, "%012" PRIu64 ": ", workload->mark % MARK_RANGE);
    asking->question.id = asking->id;
    asking->question.mark = workload->fresh ? asking->mark : "";
}

void workload_measured(struct workload *workload, uint64_t position, int64_t max_tokens,
                       struct asking *asking)
{
    const struct prompt *prompt =
        &workload->prompts->list.items[position % workload->prompts->list.count];

    begin(workload, "", asking);
    asking->prompt_id = prompt->id;
    asking->question.prompt = buffer_slice(&prompt->text);
    asking->question.max_tokens = max_tokens;
}

void workload_unmeasured(struct workload *workload, int64_t max_tokens, struct asking *asking)
{
    begin(workload, "unmeasured-", asking);
    asking->prompt_id = NULL;
    asking->question.prompt = slice_of("Count upwards from one, in words, for as long as you can.");
    asking->question.max_tokens = max_tokens < UNMEASURED_TOKENS ? max_tokens : UNMEASURED_TOKENS;
}
