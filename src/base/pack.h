/* Values as their bytes, for another process of the same build on the same kind of machine. The
 * reader must replace every pointer among them. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#define PACK(out, value) buffer_add(out, &(value), sizeof(value))
#define UNPACK(bytes, value) unpack(bytes, &(value), sizeof(value))

#define PACK_ARRAY(out, array) pack_block(out, (array).items, (array).count * sizeof *(array).items)
#define UNPACK_ARRAY(bytes, array)                                                                 \
    ((array).items = unpack_block(bytes, &(array).count),                                          \
     (array).capacity = (array).count /= sizeof *(array).items)

void pack_block(struct buffer *out, const void *data, size_t size);
void pack_text(struct buffer *out, const char *text); /* may be NULL */

/* Whatever lies past the end reads as zeros, and a block stops there. The caller frees a block,
 * which ends in a NUL, and a text. */
void unpack(struct slice *bytes, void *value, size_t size);
void *unpack_block(struct slice *bytes, size_t *size);
char *unpack_text(struct slice *bytes);
struct buffer unpack_buffer(struct slice *bytes); /* from a block */
