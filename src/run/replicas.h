/* The servers of a base_url that names several, beyond the first, which is the bench's target. */
#pragma once

#include "server/probe.h"

struct bench;
struct study;

struct replica {
    struct client *client;
    struct dialect dialect;
    struct probe probe;
};

/* Probes each as the first was. Fails with EXIT_USAGE if one serves something else. */
bool replicas_connect(struct bench *bench, const struct probe_wishes *wishes, struct error *error);
void replicas_free(struct bench *bench);

/* These three cover the first server too: target_ask, probe_recovery, and the client of one that
 * is on another host, or NULL. */
bool replicas_wake(struct bench *bench, int64_t max_tokens, struct error *error);
bool replicas_recover(struct bench *bench, struct launch *server, struct error *error);
const struct client *replicas_remote(const struct bench *bench);

/* The probe of the first server that did not generate, or else the first server's. */
const struct probe *replicas_worst_probe(const struct bench *bench);

/* The first server is number 0. */
const struct url *replica_url(const struct study *study, size_t index);
