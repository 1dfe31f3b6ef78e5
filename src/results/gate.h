/* The gate for CI: whether the subject is worse than the baseline anywhere. */
#pragma once

#include "results/pairing.h"

/* {"pct", "passed", "n_judged", "n_unjudged", "failures", "finding"}. The metric has a direction.
 */
json_t *gate_judge(const struct pairing *pairing, double pct);
