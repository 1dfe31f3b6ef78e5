/* A variant's perplexity: from its server's log-probabilities, or else by the engine's own tool. */
#pragma once

#include "run/startup.h"

/* Whether the study asks for a perplexity that has failed or not been tried for this record. */
bool quality_is_owed(const struct bench *bench, const json_t *variant);

/* Each puts its result in the bench's variant, unless that has one, and fails only if the run
 * cannot go on. The tool runs once the server has stopped, since it needs the same memory. */
bool quality_by_server(struct bench *bench, struct startup *startup, struct error *error);
bool quality_by_tool(struct bench *bench, struct error *error);
