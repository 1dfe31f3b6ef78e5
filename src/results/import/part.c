#include "results/import/part.h"

#include <stdlib.h>

size_t part_count_cells(const struct source_part *part)
{
    return part->results.count + records_count(part->summary->cells);
}

void part_free(struct source_part *part)
{
    summary_free(part->summary);
    results_free(&part->results);
    free(part->store);
    free(part->sweep_folder);
    *part = (struct source_part){0};
}

void parts_free(part_list *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        part_free(&parts->items[i]);
    free(parts->items);
    *parts = (part_list){0};
}
