/* Each parser of outside bytes, as a function that aborts if one of its promises is broken.
 * libFuzzer drives them (./dev fuzz), and test_fuzz_targets.c does with seeded mutations.
 * Each has a folder of seeds, and of past finds, under seeds/. */
#pragma once

#include "base/buffer.h"

struct fuzz_target {
    const char *name;
    void (*feed)(struct slice input);
    bool is_slow; /* an input takes milliseconds, so the unit test tries few */
};

extern const struct fuzz_target fuzz_targets[]; /* ends with a NULL name */
