/* The files under data/ and web/, and simulator.wasm, compiled into the program. */
#pragma once

#include "base/buffer.h"

struct embedded_file {
    const char *path; /* relative to data/, or starting with web/ */
    const unsigned char *bytes;
    size_t length;
};

/* Written by cmake/embed.cmake; ends with a NULL path. */
extern const struct embedded_file embedded_files[];

/* Empty if there is no such file. */
static inline struct slice embedded(const char *path)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (!strcmp(file->path, path))
            return (struct slice){(const char *)file->bytes, file->length};
    return slice_of("");
}
