/* Errors are returned, with the exit code that they deserve. Only main exits. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum exit_code {
    EXIT_DONE = 0,
    EXIT_INVALID = 1,     /* done, but a cell is invalid or none is valid */
    EXIT_USAGE = 2,       /* bad usage or input; nothing was measured */
    EXIT_ENVIRONMENT = 3, /* server, meter, lock or disk */
    EXIT_INTERRUPTED = 130,
};

struct error {
    enum exit_code code;
    char text[1024]; /* one line: what, where, and how to fix it */
};

void error_set(struct error *error, enum exit_code code, const char *format, ...) PRINTF_LIKE(3);

/* Puts a place in front of the text: "study.toml:3: ...". */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* For `return fail(error, code, ...)`. */
#define fail(...) (error_set(__VA_ARGS__), false)

/* How the parts that measure tell the user something, without knowing how it is shown. */
struct notices {
    void (*show)(void *context, const char *text);
    void *context;
};

void notify(const struct notices *notices, const char *format, ...) PRINTF_LIKE(2);
