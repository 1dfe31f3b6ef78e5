/* A private folder under TMPDIR, for files that do not outlive the command. */
#pragma once

#include "base/error.h"

/* Its path, or NULL on failure. */
char *scratch_make(struct error *error);

/* Removes it with all that it holds, and frees the path, which may be NULL. */
void scratch_remove(char *folder);
