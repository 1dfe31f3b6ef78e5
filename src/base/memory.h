/* Allocation that never returns NULL. Results are committed cell by cell, so a run that has no
 * memory left loses nothing by stopping; main says how through memory_on_exhaustion. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void memory_on_exhaustion(void (*stop)(void));
void memory_exhausted(void) __attribute__((noreturn));

/* Tunes the allocator for millions of small blocks that are freed together. */
void memory_expect_many_blocks(void);

void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_copy_text(const char *text) __attribute__((returns_nonnull));

/* Returns `items` with room for `needed`, doubling *capacity as required. */
void *memory_reserve(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

/* A growing array; all zeros is empty. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define ARRAY_RESERVE(array, needed)                                                               \
    ((array).items =                                                                               \
         memory_reserve((array).items, &(array).capacity, (needed), sizeof *(array).items))

#define ARRAY_PUSH(array, ...)                                                                     \
    (ARRAY_RESERVE(array, (array).count + 1), (array).items[(array).count++] = (__VA_ARGS__))
