/* What is recorded of a server that we start, with every secret masked. */
#pragma once

#include "study/study.h"

/* Each is a new value, and registers the secrets that it masks. Null gives null. */
json_t *public_command(const json_t *words);
json_t *public_env(const json_t *env);

/* Adds what must stay the same for a variant to go on: its commands and environment, but for the
 * folders of their paths. The study was opened for comparing. */
void server_add_conditions(const struct study *study, json_t *conditions);
