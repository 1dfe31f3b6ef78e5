/* The servers that take a variant's load: one, or several replicas of the same thing. */
#pragma once

#include "server/probe.h"
#include "server/tokens.h"
#include "study/input_files.h"
#include "window/observation.h"

struct server {
    struct target target;
    struct probe probe;
};

/* How long the replies have been, where their lengths were to be forced. */
struct reply_lengths {
    int64_t longest;
    bool are_natural; /* every reply of some cell stopped before its forced length */
};

/* Set the first three members, and leave the others zero. With classes, each has a deployment of
 * its own, and this one borrows the first's servers. */
struct deployment {
    const struct study *study;
    const struct input_files *inputs;
    struct token_budget *budget; /* the run's, which pays for every request; or NULL */

    struct server *servers; /* in the order of base_url; the first speaks for all */
    size_t count;           /* 0 until it connects */
    struct workload workload;
    struct tokens tokens;
    struct reply_lengths lengths;
    struct reference *reference;   /* once it has been taken; see quality/answer_check.h */
    uint64_t logged_requests_sent; /* so that each cell goes on where the last one stopped */
    struct deployment *classes;    /* once it connects */
    int root_process;              /* above a server that we started, or 0 */

    /* private */
    const char **authorities;
    struct buffer api_key;
};

/* Work that no cell measures, such as probes and warm-ups. */
struct unmeasured_work {
    long long requests, tokens;
};

static inline size_t study_count_servers(const struct study *study)
{
    return study->other_urls.count + 1;
}

static inline const struct url *study_server_url(const struct study *study, size_t index)
{
    return index ? &study->other_urls.items[index - 1] : &study->url;
}

/* Of a deployment that has begun to connect. One without classes is its own only one. */
static inline size_t deployment_count_classes(const struct deployment *deployment)
{
    return deployment->classes ? deployment->study->classes.count : 1;
}

static inline struct deployment *deployment_class(const struct deployment *deployment, size_t index)
{
    return deployment->classes ? &deployment->classes[index] : (struct deployment *)deployment;
}

/* Whether the load goes to several servers: replicas, or those of the classes. */
bool deployment_is_spread(const struct deployment *deployment);

/* `files` may be NULL. The keys have been checked. */
struct image_spec study_images(const struct study *study, const struct image_files *files);

/* Fails with EXIT_USAGE if the study names a variable that is not set. */
bool study_read_api_key(const struct study *study, struct buffer *key, struct error *error);

/* Whether this machine has the open files and the ports for that concurrency. */
bool study_check_connections(const struct study *study, long long concurrency, struct error *error);

/* Probes each server. Fails with EXIT_USAGE if a replica serves something else. Disconnect it
 * either way, after which it may connect again. */
bool deployment_connect(struct deployment *deployment, const struct notices *notices,
                        struct error *error);
void deployment_disconnect(struct deployment *deployment);

/* A log of requests goes on behind the lines that those cells, of an earlier invocation, sent. */
void deployment_resume_logs(struct deployment *deployment, const struct records *cells);

/* These five also serve a deployment that is not connected, which knows nothing of its servers. */
const struct probe *deployment_probe(const struct deployment *deployment);
long long deployment_context_tokens(const struct deployment *deployment); /* or 0 */
const char *deployment_proxy(const struct deployment *deployment); /* its host and port, or NULL */
struct unmeasured_work deployment_unmeasured(const struct deployment *deployment);
bool deployment_forces_lengths(const struct deployment *deployment); /* by ignore_eos */

/* The host of a server that is on another machine, or NULL. */
const char *deployment_remote_host(const struct deployment *deployment);

/* The first server that may bill, since it is public and of no engine that we know; or NULL. */
const struct url *deployment_hosted_url(const struct deployment *deployment);

/* The probe of the first server that did not generate, or else the first server's. */
const struct probe *deployment_worst_probe(const struct deployment *deployment);

/* As tokens_counter, of the first server. */
const struct token_counter *deployment_token_counter(struct deployment *deployment,
                                                     const struct notices *notices);

/* As load_run. It also fails with EXIT_INTERRUPTED if the cap ends the load early. */
bool deployment_load(struct deployment *deployment, const struct load_spec *spec,
                     struct window *window, struct error *error);

/* Short batches, which are not measured, for at least `duration`; with 0, one batch. */
bool deployment_exercise(struct deployment *deployment, long long concurrency,
                         long long output_tokens, nanos duration, struct error *error);

/* One short request to each server, so that no device is asleep. */
bool deployment_wake(struct deployment *deployment, struct error *error);

/* As probe_recovery, of each server. */
bool deployment_recover(struct deployment *deployment, struct launch *launch,
                        const struct notices *notices, struct error *error);

/* An idle connection holds a thread in some servers. */
void deployment_close_connections(struct deployment *deployment);

/* Adds what is known of the servers and the prompts to the observation of a window, and learns from
 * its replies. The observation borrows from the deployment. */
void deployment_observe(struct deployment *deployment, struct observation *seen,
                        const struct notices *notices);
