#pragma once

#include "meter/source.h"

/* Has every host of the job read the source `spec`, and appends their agents' pages. */
typedef bool page_fetcher(const char *spec, const struct meter_settings *settings,
                          struct buffer *pages, struct error *error);

/* Until tokdyno-mpi has called this, the source cannot be opened. */
void ranks_source_connect(page_fetcher *fetcher);
