/* Whole files: read as people save them, and replaced all at once or not at all. */
#pragma once

#include "base/buffer.h"

#include <stdio.h>

/* Fails with EXIT_USAGE, also for a file of over `limit` bytes. */
bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error);

/* As file_read, but the result is UTF-8 with LF line ends and no BOM. */
bool file_read_text(const char *path, size_t limit, struct buffer *out, struct error *error);

/* The conversion that file_read_text applies: from UTF-8 or UTF-16, with any line ends. */
void file_normalize_text(struct buffer *text);

/* A file that takes its name only once it is complete. */
struct draft {
    FILE *stream;
    char *path, *temporary;
};

bool draft_open(struct draft *draft, const char *path, struct error *error);
bool draft_commit(struct draft *draft, struct error *error);
void draft_discard(struct draft *draft);

/* Says why, from an errno, with EXIT_ENVIRONMENT. Returns false. */
bool file_cannot_write(const char *path, int cause, struct error *error);

bool file_replace(const char *path, struct slice content, struct error *error);
bool file_make_folders(const char *path, struct error *error);
bool file_exists(const char *path);
bool file_is_regular(const char *path);
bool file_is_folder(const char *path);

/* The caller frees the result. */
char *path_join(const char *folder, const char *name);
const char *path_last_part(const char *path);
