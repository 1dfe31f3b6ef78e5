/* What the rows say, in sentences: the highest figures, and where latency bends. */
#pragma once

#include "report/page.h"

void findings_write(const struct page *page, const json_t *summary);
