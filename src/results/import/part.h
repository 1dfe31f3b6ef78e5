/* A part: what one run folder or one file of results holds. */
#pragma once

#include "record/summary.h"
#include "results/import/cells/result.h"

struct source_part {
    struct summary
        *summary; /* cells and variants; of a run also its study, search and hypotheses */
    char *store;  /* the path of its run.sqlite, or NULL */

    /* The rest is for a file that is no summary. */
    bool is_imported;
    result_list results; /* until part_finish has made cells of them */
    char *sweep_folder;  /* if other files are to add their results first; or NULL */
    long long copies;    /* the results that were left out for recurring in it */
};

typedef ARRAY(struct source_part) part_list;

/* Of all the sources that one command reads. They take about 2 GB. */
enum { MOST_SOURCE_CELLS = 1000000 };
#define TOO_MANY_CELLS "over the limit of 1,000,000 cells; name fewer sources, or split them"

size_t part_count_cells(const struct source_part *part);
void part_free(struct source_part *part);
void parts_free(part_list *parts);
