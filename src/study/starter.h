/* A commented study to start from. Each fails with EXIT_USAGE. */
#pragma once

#include "base/buffer.h"

/* `model` may be NULL for an example. */
bool starter_for_engine(const char *recipe, const char *model, struct buffer *out,
                        struct error *error);

/* A variant for each GGUF file in or under the path. */
bool starter_for_files(const char *path, struct buffer *out, struct error *error);
