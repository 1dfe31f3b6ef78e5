/* Before any load: which model, which engine, and which request fields the server refuses. */
#pragma once

#include "load/target.h"
#include "server/identity.h"
#include "server/launch/launch.h"

struct probe_options {
    const char *model; /* NULL: the server's only one */
    const struct api *api;
    const json_t *required; /* body members that the user asked for; a refusal is an error */
    const json_t *optional; /* ours; a refused one is left out, and that is recorded */
    struct notices notices;
    bool is_starting; /* so that it is no news if it is loading its model */
    bool streams;
    struct image_spec images;
};

struct probe {
    struct identity identity;
    json_t *refused; /* the names of the fields that had to go */
    const char *model;
    const char *dialect; /* of an API that has several */
    bool generated, sends_usage, streams;
    nanos generated_at;
    bool is_down;          /* if it did not generate: whether as one that is not up yet */
    char failure[512];     /* and what it said */
    int64_t prompt_tokens; /* of a short request, so more than its template; or negative */
    int64_t image_tokens;  /* the least that the images of a prompt take; or 0 if that is unknown */
};

/* Sets the target's dialect. A wrong URL, key, model or field fails with EXIT_USAGE. */
bool probe_server(struct target *target, const struct probe_options *options, struct probe *probe,
                  struct error *error);
void probe_free(struct probe *probe);

/* After a failed cell: waits a little for the server to generate again, and fails with
 * EXIT_ENVIRONMENT if it stays down or comes back as another engine. It does not wait once
 * `server`, if there is one, has ended. */
bool probe_recovery(struct target *target, const struct probe *probe, struct launch *server,
                    const struct notices *notices, struct error *error);
