/* A summary in sections: one for each run, variant and set of labels. */
#pragma once

#include "report/page.h"

/* A new list, for section_at, whose result borrows from it. With `joins_models`, a variant of
 * several models is one section. */
json_t *sections_of(const json_t *summary, bool joins_models);
struct section section_at(json_t *sections, size_t index);

/* Its name, its origin, how many cells are valid, and how energy was measured. */
void section_write_heading(const struct page *page, const struct section *section);
