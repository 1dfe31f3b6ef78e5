/* What is recorded of a server that we start, with every secret masked. */
#pragma once

#include "study/study.h"

/* Each is a new value, and registers the secrets that it masks. Null gives null. */
json_t *public_command(const json_t *words);
json_t *public_env(const json_t *env);

/* Masks, in place, the members whose names say that they are secrets, and registers those. */
void mask_members(json_t *value);
