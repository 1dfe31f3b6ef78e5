/* All that was seen of one window. A cell's figures and verdicts follow from this alone, with no
 * I/O, so a simulated or made-up window gets them too. It owns nothing. */
#pragma once

#include "answers/reference.h"
#include "window/load_spec.h"

#include <math.h>

struct server_facts {
    size_t count;
    const char *const *authorities; /* the host and port of each */
    const char *engine;             /* as the server named it, or NULL */
    bool force_lengths;             /* exact output lengths were asked for */
    size_t wrong_models;            /* replies that named another model */
    char wrong_model[512];          /* "the model X in place of Y", of the first such reply */
};

struct prompt_facts {
    int64_t context_tokens; /* or 0 */
    int64_t short_prompt;   /* the tokens of one, so more than the template's; or negative */
    int64_t query_tokens;   /* that rerank was asked to add to each document; or 0 */
    int64_t image_tokens;   /* the least that a prompt's images take; or 0 if that is unknown */
    bool were_counted;      /* their lengths come from the server's counts, not from a guess */
    bool are_fresh;         /* the study wants prompts that no cache can serve */
    bool are_shuffled;
    bool were_reused;           /* their text ran out, and was used again */
    const struct prompts *file; /* or NULL */
    const json_t *extra_body;   /* likewise */
};

struct gauge_reading {
    nanos time;
    double waiting, kv_share; /* or NAN */
};

/* From the server's metrics page; NAN where that tells nothing. */
struct server_activity {
    double generated;      /* tokens, for any client */
    double our_most;       /* of those, the most that could be ours */
    double other_requests; /* held during the window and after it, and not ours */
    double queue_mean, queue_max, kv_share_max, preemptions;
    double cached_share;              /* of the prompt tokens */
    double drafts, drafted, accepted; /* under speculation; the last two are tokens */
    double decode_steps;              /* likewise, counted for each request */
};

/* Peaks in GB; NAN where unknown. */
struct memory_use {
    double devices, processes, hosts;
};

/* Evidence on whether the metered devices are those that serve. Each text is a sensor's id, or NULL
 * if there is no such sensor. */
struct device_survey {
    const char *unresponsive; /* metered, where no sensor has followed the load */
    const char *stranger;     /* metered, and known not to serve */
    const char *missed;       /* serving, and not metered */
    const char *late;         /* appeared after the start */
    const char *idle;         /* metered, and did nothing */
    const char *unused;       /* likewise, but it holds the server's memory */
    bool unmetered_is_busy, metered_is_busy;
    bool any_local, any_remote; /* of the metered sensors */
    long long gpus;             /* metered on this machine */
    long long study_devices, study_nodes;
    const char *remote_host; /* of a server that is on another machine, or NULL */
};

/* Over the time that requests were being served, without the idle time between batches. */
struct busy_energy {
    double joules, error_joules;
    double doubt; /* the share of the energy by which leaving out the idle time may have erred */
};

/* Only `is_metered` is set without a meter, or for a window without output. */
struct window_energy {
    bool is_metered;
    double joules, error_joules, sampled_watts; /* from the window's start to its end */
    double idle_watts, idle_error_watts;        /* or NAN */
    double steady_joules;                       /* over its steady span, or NAN */
    struct busy_energy busy;                    /* if it has batches */
    nanos resolution;
    const char *method, *throttled_by;
    double temperature_c, clock_mhz;
    char fault[400], too_short[256], stale[256]; /* each says what is wrong, or is empty */
    struct device_survey devices;
};

struct variant_prediction;

struct observation {
    const struct window *window;
    const struct load_spec *load;
    nanos wall_offset; /* from the window's clock to Unix time */
    struct server_facts servers;
    struct prompt_facts prompts;
    struct server_activity activity;
    const struct gauge_reading *gauges; /* those within the window, in order */
    size_t gauge_count;
    struct memory_use memory;
    struct window_energy energy;
    const struct reference *reference; /* NULL if the answers were not to be checked */
    struct answer_tally answers;
    const struct variant_prediction *prediction; /* or NULL */
    const char *class_name;                      /* in one of these: */
    const struct observation *classes; /* one for each of the load's, with its requests alone */
};

static inline struct server_activity server_activity_unknown(void)
{
    return (struct server_activity){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
}

/* Of a window of which nothing else is known. */
static inline struct observation observation_of(const struct window *window,
                                                const struct load_spec *load)
{
    return (struct observation){
        window,
        load,
        .servers.count = 1,
        .prompts.short_prompt = -1,
        .activity = server_activity_unknown(),
        .memory = {NAN, NAN, NAN},
    };
}
