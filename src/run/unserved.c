#include "run/unserved.h"

#include "base/interrupt.h"
#include "run/stint.h"
#include "run/variant.h"

static bool skip(struct campaign *campaign, size_t index, const char *reason, struct error *error)
{
    struct stint stint;

    if (!campaign->entries[index].tally.missing)
        return true;
    if (!stint_visit(&stint, campaign, index, error))
        return false;

    bool skipped = stint_open(&stint, index, 0, error);
    if (skipped)
        sweep_owes(&stint.sweep); /* which recalls a search's cells */
    stint.startup.status = "skipped";
    snprintf(stint.startup.reason, sizeof stint.startup.reason, "%s", reason);
    if (skipped && stint.entry->record)
        variant_recall(&stint.bench, stint.entry->record);
    else if (skipped)
        json_array_clear(stint.cuts);
    skipped = skipped && (stint.entry->record || stint_begin_without_server(&stint, error)) &&
              stint_pass_over_rest(&stint, true, error);
    stint_close(&stint);
    json_decref(stint.cuts);
    return skipped;
}

bool unserved_skip_all(struct campaign *campaign, const char *reason, struct error *error)
{
    if (!folder_open_store(&campaign->folder, error))
        return false;
    store_begin_batch(campaign->folder.store);

    bool skipped = true;
    for (size_t i = 0; skipped && i < study_count_variants(campaign->study); i++)
        skipped = interrupt_check(error) && skip(campaign, i, reason, error);
    return store_end_batch(campaign->folder.store, error) && skipped;
}
