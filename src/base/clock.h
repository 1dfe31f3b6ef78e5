/* Every instant and duration inside the program is monotonic nanoseconds. */
#pragma once

#include <stdint.h>

typedef int64_t nanos;

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

nanos clock_now(void);

/* Unix time, which can step. */
nanos clock_wall(void);

/* Unix time minus monotonic time, good to a microsecond even if the thread is preempted. */
nanos clock_wall_offset(void);

/* CPU time that the calling thread has used. */
nanos clock_thread_cpu(void);

void sleep_for(nanos duration);

static inline double to_seconds(nanos duration)
{
    return (double)duration / 1e9;
}

static inline double to_milliseconds(nanos duration)
{
    return (double)duration / 1e6;
}

static inline nanos from_seconds(double seconds)
{
    return (nanos)(seconds * 1e9 + 0.5);
}

/* Unix seconds, to the microsecond. */
static inline double to_unix_seconds(nanos instant, nanos wall_offset)
{
    int64_t microseconds = (instant + wall_offset) / MICROSECOND;
    return (double)microseconds / 1e6;
}

static inline nanos earlier(nanos a, nanos b)
{
    return a < b ? a : b;
}

/* Where 0 is never. */
static inline nanos sooner(nanos a, nanos b)
{
    return a && b ? earlier(a, b) : a + b;
}

static inline nanos later(nanos a, nanos b)
{
    return a > b ? a : b;
}
