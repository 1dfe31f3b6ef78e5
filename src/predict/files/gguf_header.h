/* The header of a GGUF file, read once from front to back in bounded time and memory. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>

#define GGUF_MAGIC "GGUF"

enum { GGUF_LONGEST_NAME = 128 };

/* A number counts as an array of one. Of an array only a summary is kept. */
struct gguf_key {
    char name[GGUF_LONGEST_NAME], text[GGUF_LONGEST_NAME]; /* cut to fit */
    bool is_array, is_numeric;
    double count, set;  /* its elements, and those that are not 0 */
    double least, most; /* of those that are not 0; both 0 without any */
};

struct gguf_tensor {
    char name[GGUF_LONGEST_NAME];
    uint32_t type;
    double weights;
};

/* All zeros is empty. */
struct gguf_header {
    ARRAY(struct gguf_key) keys;
    ARRAY(struct gguf_tensor) tensors;
};

/* Adds to the header, so that the parts of a split model make one. Free it either way. */
bool gguf_header_read(FILE *stream, struct gguf_header *header, struct error *error);
void gguf_header_free(struct gguf_header *header);

/* The first key called "prefix.name", or NULL. */
const struct gguf_key *gguf_find(const struct gguf_header *header, const char *prefix,
                                 const char *name);

/* Its number, or the largest of an array; 0 without the key. */
double gguf_number(const struct gguf_header *header, const char *prefix, const char *name);
