#include "base/pack.h"

#include <stdlib.h>

void pack_block(struct buffer *out, const void *data, size_t size)
{
    PACK(out, size);
    if (size)
        buffer_add(out, data, size);
}

void pack_text(struct buffer *out, const char *text)
{
    pack_block(out, text, text ? strlen(text) + 1 : 0);
}

void unpack(struct slice *bytes, void *value, size_t size)
{
    size_t there = size < bytes->length ? size : bytes->length;

    memcpy(value, bytes->data, there);
    memset((char *)value + there, 0, size - there);
    *bytes = slice_from(*bytes, there);
}

void *unpack_block(struct slice *bytes, size_t *size)
{
    UNPACK(bytes, *size);
    if (*size > bytes->length)
        *size = bytes->length;

    void *block = memory_zeroed(*size + 1, 1);
    unpack(bytes, block, *size);
    return block;
}

char *unpack_text(struct slice *bytes)
{
    size_t size = 0;
    char *text = unpack_block(bytes, &size);

    if (size)
        return text;
    free(text);
    return NULL;
}

struct buffer unpack_buffer(struct slice *bytes)
{
    size_t length = 0;
    char *data = unpack_block(bytes, &length);

    return (struct buffer){data, length, length + 1};
}
