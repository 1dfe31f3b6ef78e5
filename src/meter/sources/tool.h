/* For sources that run a program once for each reading. */
#pragma once

#include "meter/source.h"

/* Puts what it printed in `out`, and the middle of its run in `time`. Fails with SOURCE_ABSENT if
 * it cannot be started, and with EXIT_ENVIRONMENT if it fails, floods or hangs. */
bool tool_run(const struct source *source, const char *const *command, struct buffer *out,
              nanos *time, struct error *error);

/* Takes the next line and splits it at its first colon; both parts are trimmed. */
bool tool_next_field(struct slice *rest, struct slice *key, struct slice *value);
