/* For the targets whose input is a few lines, of which the first often picks the reader. */
#pragma once

#include "base/buffer.h"

struct choice {
    const char *name;
    void (*feed)(struct slice rest);
};

/* Feeds the rest of the input to the choice that its first line names. The list ends with NULL. */
void feed_choice(const struct choice *choices, struct slice input);

/* As a command line's words, ending with NULL. */
char **words_of(struct slice text, char separator);
void words_free(char **words);

/* Makes the folders on the way too. */
void put_file(const char *folder, const char *name, struct slice content);

/* A file without a name, which its path opens until it is closed. */
struct held_file {
    int fd;
    char path[32];
};

struct held_file hold_file(struct slice content);
