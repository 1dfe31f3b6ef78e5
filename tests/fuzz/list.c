#include "fuzz/targets.h"

#include <stdio.h>

int main(void)
{
    for (const struct fuzz_target *target = fuzz_targets; target->name; target++)
        puts(target->name);
    return 0;
}
