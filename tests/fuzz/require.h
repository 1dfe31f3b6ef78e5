/* How a fuzz target reports a broken promise. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* A stack trace would not say which, since the compiler merges a function's calls of abort. */
#define require(promise) require_at(promise, __FILE__, __LINE__)

static inline void require_at(bool promise, const char *file, int line)
{
    if (promise)
        return;
    fprintf(stderr, "%s:%d: a promise is broken\n", file, line);
    abort();
}

static inline void require_utf8(const char *text, size_t length)
{
    json_t *value = json_stringn(text, length);

    require(value);
    json_decref(value);
}

static inline void require_equal(struct slice a, struct slice b)
{
    require(a.length == b.length && !memcmp(a.data, b.data, a.length));
}

static inline void require_refusal(const struct error *error)
{
    require(error->code == EXIT_USAGE && *error->text);
}
