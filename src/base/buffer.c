#include "base/buffer.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

bool slice_is_any_case(struct slice slice, const char *text)
{
    return slice.length == strlen(text) && !strncasecmp(slice.data, text, slice.length);
}

struct slice slice_trim(struct slice slice)
{
    while (slice.length && isspace((unsigned char)slice.data[0]))
        slice = slice_from(slice, 1);
    while (slice.length && isspace((unsigned char)slice.data[slice.length - 1]))
        slice.length--;
    return slice;
}

void slice_copy(struct slice slice, char *out, size_t size)
{
    size_t length = slice.length < size ? slice.length : size - 1;

    for (int i = 0; i < 3 && length && length < slice.length && (slice.data[length] & 0xC0) == 0x80;
         i++)
        length--;
    if (length)
        memcpy(out, slice.data, length);
    out[length] = '\0';
}

void buffer_reserve(struct buffer *buffer, size_t more)
{
    if (!buffer->data || buffer->length + more >= buffer->capacity)
        buffer->data =
            memory_reserve(buffer->data, &buffer->capacity, buffer->length + more + 1, 1);
    buffer->data[buffer->length] = '\0';
}

void buffer_add(struct buffer *buffer, const void *data, size_t length)
{
    buffer_reserve(buffer, length);
    if (length)
        memcpy(buffer->data + buffer->length, data, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_add_slice(struct buffer *buffer, struct slice slice)
{
    buffer_add(buffer, slice.data, slice.length);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char c)
{
    buffer_reserve(buffer, 1);
    buffer->data[buffer->length++] = c;
    buffer->data[buffer->length] = '\0';
}

void buffer_repeat(struct buffer *buffer, const char *text, size_t times)
{
    while (times--)
        buffer_add_text(buffer, text);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 64;;) {
        va_list arguments;

        buffer_reserve(buffer, room);
        room = buffer->capacity - buffer->length;
        va_start(arguments, format);
        int length = vsnprintf(buffer->data + buffer->length, room, format, arguments);
        va_end(arguments);
        if (length < 0 || (size_t)length < room) {
            buffer->length += length < 0 ? 0 : (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

void buffer_drop_front(struct buffer *buffer, size_t length)
{
    if (!length)
        return;
    buffer->length -= length;
    memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

void buffer_clear(struct buffer *buffer)
{
    if (buffer
            ->length) /* an empty one is left untouched: on the measured path it is a cache miss */
        buffer->data[0] = '\0';
    buffer->length = 0;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

char *buffer_take(struct buffer *buffer)
{
    buffer_reserve(buffer, 0);
    char *text = buffer->data;
    *buffer = (struct buffer){0};
    return text;
}
