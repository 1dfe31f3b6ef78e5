/* The lanes that carry no request, so that one is open by the time that a request is due. */
#pragma once

#include "wire/client.h"

struct lane_pool {
    struct client *client;
    ARRAY(struct lane *) open; /* or opening; the last was used most recently */
    ARRAY(struct lane *) closed;
};

/* Takes all of the client's lanes, which must be at rest. */
void lane_pool_start(struct lane_pool *pool, struct client *client);
void lane_pool_free(struct lane_pool *pool);

/* Starts connecting until so many are open. */
void lane_pool_open(struct lane_pool *pool, size_t count);

struct lane *lane_pool_take(struct lane_pool *pool);
void lane_pool_give_back(struct lane_pool *pool, struct lane *lane);
