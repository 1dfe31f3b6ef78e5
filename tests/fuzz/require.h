/* How a fuzz target reports a broken promise. */
#pragma once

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
