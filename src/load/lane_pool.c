#include "load/lane_pool.h"

#include <stdlib.h>

void lane_pool_start(struct lane_pool *pool, struct client *client)
{
    *pool = (struct lane_pool){.client = client};
    for (size_t i = client->lanes.count; i--;)
        lane_pool_give_back(pool, client->lanes.items[i]);
}

void lane_pool_free(struct lane_pool *pool)
{
    free(pool->open.items);
    free(pool->closed.items);
}

void lane_pool_give_back(struct lane_pool *pool, struct lane *lane)
{
    if (lane->state != LANE_CLOSED) {
        ARRAY_PUSH(pool->open, lane);
        return;
    }
    lane_close(lane); /* forgets a failure to connect, which will be old by its next use */
    ARRAY_PUSH(pool->closed, lane);
}

static struct lane *take_closed(struct lane_pool *pool)
{
    return pool->closed.count ? pool->closed.items[--pool->closed.count]
                              : client_lane(pool->client, pool->client->lanes.count);
}

/* Sees to it that the top `count` are still open. Those below can wait until they are needed. */
static void weed(struct lane_pool *pool, size_t count)
{
    size_t end = pool->open.count, from = end;

    for (size_t found = 0; from && found < count;)
        found += pool->open.items[--from]->state != LANE_CLOSED;
    pool->open.count = from;
    for (size_t i = from; i < end; i++)
        lane_pool_give_back(pool, pool->open.items[i]);
}

/* New connections go to the bottom: in a server with a fixed pool of threads, one that has served
 * holds a thread already. */
void lane_pool_open(struct lane_pool *pool, size_t count)
{
    weed(pool, count);
    if (pool->open.count >= count)
        return;

    size_t more = count - pool->open.count;
    ARRAY_RESERVE(pool->open, count);
    memmove(pool->open.items + more, pool->open.items, pool->open.count * sizeof(struct lane *));
    pool->open.count = count;
    while (more--)
        lane_connect(pool->open.items[more] = take_closed(pool));
}

struct lane *lane_pool_take(struct lane_pool *pool)
{
    while (pool->open.count) {
        struct lane *lane = pool->open.items[--pool->open.count];

        if (lane->state != LANE_CLOSED)
            return lane;
        lane_pool_give_back(pool, lane);
    }
    return take_closed(pool);
}
