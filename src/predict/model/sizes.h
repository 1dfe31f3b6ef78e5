/* How large a model is, and how much of it one device holds. */
#pragma once

#include "predict/model/question.h"

#include <stdbool.h>

/* Some weights: how many, their bytes, the work of unpacking them (see struct quant), and how many
 * of them are multiplied in FP8 or FP4. */
struct weights {
    double count, bytes, unpacking, narrow;
};

/* All but the first two are for one tensor rank, over all pipeline stages. */
struct sizes {
    double total_weights, active_weights;

    struct device_layout layout; /* resolved */
    struct weights body;         /* what every token uses in the layers */
    struct weights expert;       /* one routed expert of every layer, whole */
    struct weights head, lookup; /* the output head; the input embedding, unless it is tied */
    double expert_layers, expert_ranks;
    double layer_bytes;    /* of the largest layer, whole */
    double narrow_speedup; /* of the format's arithmetic, as the engine delivers it; 1 if there is
                              none */

    double heads, group;               /* query heads, and how many of them share a KV head */
    double full_layers, window_layers; /* of attention */
    double full_bytes, window_bytes;   /* of an entry in one of each */
    double index_bytes;                /* likewise, of an indexer's */
    double state_bytes;                /* for a sequence, in all linear layers */
    bool is_unfused;
};

struct sizes sizes_of(const struct question *question);

/* The cache that one sequence keeps of a context. */
double sizes_kept_bytes(const struct sizes *sizes, const struct architecture *model,
                        double context);

/* The entries that a sliding layer has of a context. */
double window_entries(const struct architecture *model, double context);

/* Of one layer's experts, how many at least one of that many tokens uses. Some experts are more
 * popular than others, the more so the smaller `evenness` is. */
double experts_hit(const struct architecture *model, double evenness, double tokens);

/* All the weights of a model, and those that one token uses. */
void architecture_count(const struct architecture *model, double *total, double *active);
