/* What the cells of a search show at each load that was tried. */
#pragma once

#include "base/memory.h"
#include "record/record.h"

enum { SEARCH_GROWTH = 4 }; /* from one load to the next, until one misses */

struct trial {
    double load;
    long long runs;
    double met_pct;             /* of all its cells' requests; NAN without limits */
    const char *worst_class;    /* whose share that is, if the load has classes */
    const char *absent_class;   /* one that has limits, and sent no request */
    double joules, throughput;  /* for a token or an item, and of those; NAN if unknown */
    const struct record *fault; /* a cell that rules the load out, whatever the others did */
    bool was_ended_early;       /* for its misses, of which there would have been more */
    bool is_close;              /* it met the limits, but too narrowly to be named */
};

struct search {
    enum number_field axis;
    bool for_energy, is_whole, is_random, is_of_items, has_classes, has_sessions;
    double target_pct, start, floor, limit;
    long long runs_of_best;
    ARRAY(struct trial) trials; /* by load */
};

/* The field that the study's search varies. */
enum number_field search_axis(const json_t *study);

/* Those of the cells that are the search's: a folder may hold others, of another length. */
struct records *search_cells(const json_t *study, const struct records *cells);

/* Free `trials.items` afterwards. */
struct search search_of(const json_t *study, const struct records *all_cells);

/* Whether it met the limits, with a margin where one is needed. */
bool search_passes(const struct search *search, const struct trial *trial);

/* Those below the lowest load that misses; a pass above it would be luck. */
size_t search_count_passing(const struct search *search);

/* More load on a server that is full only waits in its queue, and changes nothing else. */
bool trial_only_queues(const struct trial *lower, const struct trial *higher);

/* The load to name so far, or NULL. */
const struct trial *search_best(const struct search *search);

/* The lowest load that is known to be too much, with the same margin; NAN if there is none. */
double search_lowest_miss(const struct search *search);
