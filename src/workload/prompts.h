/* Prompt files: JSON Lines with `id` and `text`, or plain text with one prompt a line. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

struct prompt {
    char *id;
    struct buffer text; /* valid UTF-8 */
};

struct prompts {
    ARRAY(struct prompt) list; /* never empty once loaded */
    char digest[17];           /* of the texts alone, however the file was saved */
};

/* NULL gives the twenty built in. Fails with EXIT_USAGE, naming the line. */
bool prompts_load(struct prompts *prompts, const char *path, struct error *error);

/* `text` has been through file_normalize_text. */
bool prompts_parse(struct prompts *prompts, struct slice text, const char *name,
                   struct error *error);
void prompts_free(struct prompts *prompts);
