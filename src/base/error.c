#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *error, enum exit_code code, const char *format, ...)
{
    char text[sizeof error->text]; /* an argument may be the old text */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    error->code = code;
    memcpy(error->text, text, strlen(text) + 1);
}

void error_prefix(struct error *error, const char *format, ...)
{
    char place[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    error_set(error, error->code, "%s: %s", place, error->text);
}

void notify(const struct notices *notices, const char *format, ...)
{
    char text[1536];
    va_list arguments;

    if (!notices || !notices->show)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    notices->show(notices->context, text);
}
