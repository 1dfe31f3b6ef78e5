/* Writes requests: generations in the OpenAI dialects, and plain GETs. */
#pragma once

#include "wire/client.h"

/* How one server is asked to generate. */
struct dialect {
    bool chat;
    char prefix[1040];     /* the path before /chat/completions, such as /v1 */
    const char *cap_field; /* max_tokens, or max_completion_tokens */
    json_t *fields;        /* every other member of the body */
};

struct question {
    const char *id; /* sent as X-Request-Id */
    const char *mark;
    struct slice prompt; /* valid UTF-8 */
    int64_t max_tokens;
};

/* Readies the lane for lane_send. */
void request_prepare(struct lane *lane, const struct dialect *dialect,
                     const struct question *question);

/* Each of these makes one exchange on lane 0 and returns its reply, which is good until that
 * lane's next use. NULL means interrupted. */
const struct reply *request_generate(struct client *client, const struct dialect *dialect,
                                     const struct question *question, struct error *error);
const struct reply *request_get(struct client *client, const char *path, nanos timeout,
                                struct error *error);
