/* libFuzzer's entry; FUZZ_TARGET names the parser. */
#include "fuzz/targets.h"

#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *name = getenv("FUZZ_TARGET");

    for (const struct fuzz_target *target = fuzz_targets; name && target->name; target++) {
        if (!strcmp(target->name, name)) {
            target->feed((struct slice){(const char *)data, size});
            return 0;
        }
    }
    abort();
}
