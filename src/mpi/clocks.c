#include "mpi/clocks.h"

#include "base/pack.h"
#include "mpi/link.h"

#include <stdlib.h>

enum { ROUND_TRIPS = 16 };

bool clocks_compare(size_t rank, struct offset *offset, struct error *error)
{
    *offset = (struct offset){.doubt = INT64_MAX};
    for (int i = 0; i < ROUND_TRIPS; i++) {
        nanos asked = clock_now(), there = 0;
        struct letter answer;

        link_send(rank, PING, NULL);
        if (!link_await(rank, ABOUT(PONG), &answer, error))
            return false;

        nanos half = (clock_now() - asked) / 2 + 1;
        struct slice bytes = buffer_slice(&answer.body);
        UNPACK(&bytes, there);
        buffer_free(&answer.body);
        if (half < offset->doubt)
            *offset = (struct offset){there - (asked + half), half};
    }
    return true;
}

void clocks_answer(void)
{
    struct buffer body = {0};
    nanos now = clock_now();

    PACK(&body, now);
    link_send(0, PONG, &body);
}

nanos clocks_doubt(struct offset used, struct offset after)
{
    return later(used.doubt, llabs(after.ahead - used.ahead) + after.doubt);
}
