/* The sentences under a section's tables: findings, and what each flag means. */
#pragma once

#include "report/page.h"

void notes_write(const struct page *page, const struct section *section);

/* One sentence, unless it is NULL. */
void notes_add(const struct page *page, const char *sentence);
