#include "base/clock.h"

#include <errno.h>
#include <time.h>

static nanos read_clock(clockid_t id)
{
    struct timespec time;

    clock_gettime(id, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

nanos clock_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

nanos clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

nanos clock_thread_cpu(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

nanos clock_wall_offset(void)
{
    nanos offset = 0, narrowest = INT64_MAX;

    for (int attempt = 0; attempt < 8 && narrowest > MICROSECOND; attempt++) {
        nanos before = clock_now(), wall = clock_wall(), width = clock_now() - before;

        if (width < narrowest) {
            narrowest = width;
            offset = wall - (before + width / 2);
        }
    }
    return offset;
}

void sleep_for(nanos duration)
{
    struct timespec left = {duration / SECOND, duration % SECOND};

    while (duration > 0 && nanosleep(&left, &left) && errno == EINTR) {
    }
}
