/* Bytes: a borrowed slice, and an owned buffer that always ends in a NUL. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <string.h>

struct slice {
    const char *data;
    size_t length;
};

/* All zeros is an empty buffer. */
struct buffer {
    char *data;
    size_t length, capacity;
};

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice.length == strlen(text) && !memcmp(slice.data, text, slice.length);
}

/* An empty slice may have no data. Every compiler lets 0 be added to NULL, as C2y does. */
__attribute__((no_sanitize("pointer-overflow"))) static inline struct slice
slice_from(struct slice slice, size_t offset)
{
    return (struct slice){slice.data + offset, slice.length - offset};
}

bool slice_is_any_case(struct slice slice, const char *text);

static inline bool slice_starts(struct slice slice, const char *prefix)
{
    size_t length = strlen(prefix);
    return slice.length >= length && !memcmp(slice.data, prefix, length);
}

static inline bool slice_ends(struct slice slice, const char *suffix)
{
    size_t length = strlen(suffix);
    return slice.length >= length && !memcmp(slice.data + slice.length - length, suffix, length);
}

/* Without the suffix, if it has it. */
static inline struct slice slice_strip_end(struct slice slice, const char *suffix)
{
    return (struct slice){slice.data,
                          slice.length - (slice_ends(slice, suffix) ? strlen(suffix) : 0)};
}

struct slice slice_trim(struct slice slice);

/* Returns what precedes the first `separator` (everything, without one) and moves past it. */
static inline struct slice slice_split(struct slice *rest, char separator)
{
    const char *at = rest->length ? memchr(rest->data, separator, rest->length) : NULL;
    struct slice head = {rest->data, at ? (size_t)(at - rest->data) : rest->length};

    *rest = slice_from(*rest, head.length + (at != NULL));
    return head;
}

/* Copies as many whole characters of UTF-8 as fit, with a NUL. */
void slice_copy(struct slice slice, char *out, size_t size);

void buffer_reserve(struct buffer *buffer, size_t more);
void buffer_add(struct buffer *buffer, const void *data, size_t length);
void buffer_add_slice(struct buffer *buffer, struct slice slice);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char c);
void buffer_repeat(struct buffer *buffer, const char *text, size_t times);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_drop_front(struct buffer *buffer, size_t length);
void buffer_clear(struct buffer *buffer); /* keeps the memory */
void buffer_free(struct buffer *buffer);

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return (struct slice){buffer_text(buffer), buffer->data ? buffer->length : 0};
}

/* Hands the text to the caller, who frees it, and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);
