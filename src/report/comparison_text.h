/* A comparison as a table, Markdown, CSV or JSON. */
#pragma once

#include "report/report.h"

void comparison_text_write(const json_t *comparison, const struct report_request *request,
                           struct buffer *out);
