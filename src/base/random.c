#include "base/random.h"

#include "base/clock.h"

#include <unistd.h>
#include <uv.h>

uint64_t random_next(struct random *random)
{
    uint64_t z = random->state += UINT64_C(0x9e3779b97f4a7c15);

    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

double random_unit(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

size_t random_below(struct random *random, size_t limit)
{
    return (size_t)(random_next(random) % limit);
}

uint64_t random_mix(uint64_t a, uint64_t b)
{
    struct random random = {a};

    random.state = random_next(&random) ^ b;
    return random_next(&random);
}

uint64_t random_fresh_seed(void)
{
    uint64_t seed = 0;

    if (uv_random(NULL, NULL, &seed, sizeof seed, 0, NULL))
        seed = random_mix((uint64_t)clock_wall(), (uint64_t)getpid());
    return seed;
}
