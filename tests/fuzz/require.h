/* How a fuzz target reports a broken promise. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>

static inline void require(bool promise)
{
    if (!promise)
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
