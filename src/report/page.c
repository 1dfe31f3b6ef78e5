#include "report/page.h"

void page_paragraph(const struct page *page, const char *markdown_lead, struct buffer *text)
{
    if (page->style == TABLE_MARKDOWN)
        buffer_add_text(page->out, markdown_lead);
    paragraph_write(buffer_slice(text), page->style, page->width, "  ", page->out);
    buffer_free(text);
}

void page_table(const struct page *page, struct buffer *title, struct table *table)
{
    buffer_add_text(page->out, page->out->length ? "\n" : "");
    page_paragraph(page, "### ", title);
    buffer_add_text(page->out, page->style == TABLE_MARKDOWN ? "\n" : "");
    table_write(table, page->style, page->width, page->out);
    table_free(table);
}
