/* All that can be checked of a study without its server. For the files of this folder only. */
#pragma once

#include "run/campaign.h"

/* Of the check of all variants. */
struct findings {
    bool is_dry;
    struct error missing_engine, shared_server, exposed_key, exposed_meter;
    json_t *servers;
};

/* Makes the campaign's entries, hypotheses and shared keys as it goes. */
bool check_study(struct campaign *campaign, struct findings *findings,
                 const struct notices *notices, struct error *error);
