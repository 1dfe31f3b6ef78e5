/* Which ranks a job has, and on which hosts. Hosts are told apart by their names. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct roll {
    size_t hosts;
    size_t *first_on_host; /* for each rank, the lowest on its host */
};

/* The first rank calls it, and each other one answers. Fails if they are of different builds. */
bool roll_call(struct roll *roll, struct error *error);
void roll_answer(void);
