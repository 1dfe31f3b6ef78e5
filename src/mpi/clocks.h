/* How another rank's clock stands to the first's, from the quickest of some round trips. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <stddef.h>

struct offset {
    nanos ahead;
    nanos doubt; /* the truth is within this, however uneven the two ways were */
};

/* The first rank asks, and another answers each PING. Fails if the link is broken. */
bool clocks_compare(size_t rank, struct offset *offset, struct error *error);
void clocks_answer(void);

/* The most that `used` was wrong by, if the clocks drifted evenly until `after` was measured. */
nanos clocks_doubt(struct offset used, struct offset after);
