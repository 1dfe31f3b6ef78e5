/* Cells that are recorded without a start of their server. For the files of this folder only. */
#pragma once

#include "run/campaign.h"

/* Records the cells that refused variants owe as refused, and gives those variants up. */
bool unserved_refuse_all(struct campaign *campaign, struct error *error);

/* Records every cell that has never run as skipped. */
bool unserved_skip_all(struct campaign *campaign, const char *reason, struct error *error);
