/* A report in the making, as plain text or Markdown, and the part of a summary that it is at. */
#pragma once

#include "base/json.h"
#include "report/table.h"

struct page {
    struct buffer *out;
    enum table_style style;
    size_t width;
};

/* The sorted cells and the rows of one run and variant. */
struct section {
    json_t *cells, *rows;
    const json_t *variant;
    bool has_grids; /* whose figures show their variation */
};

/* Writes the text, and frees it. Only Markdown has the lead. */
static inline void page_paragraph(const struct page *page, const char *markdown_lead,
                                  struct buffer *text)
{
    if (page->style == TABLE_MARKDOWN)
        buffer_add_text(page->out, markdown_lead);
    paragraph_write(buffer_slice(text), page->style, page->width, "  ", page->out);
    buffer_free(text);
}
