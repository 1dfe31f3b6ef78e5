/* A study: flags over a file over a preset over the defaults. */
#pragma once

#include "base/memory.h"
#include "study/phase.h"
#include "wire/url.h"

struct study {
    struct settings is; /* borrows from `values` */
    json_t *values;     /* every key */
    json_t *chosen;     /* the keys that the user set, each with where: "a.toml:3" or "--flag" */
    struct url url;
    ARRAY(struct phase) phases; /* at least one; a key that a phase may set is read from there */
};

/* `path` may be NULL. `flags` holds checked values by key. Fails with EXIT_USAGE. */
bool study_load(struct study *study, const char *path, const json_t *flags, struct error *error);
void study_free(struct study *study);

bool study_chose(const struct study *study, const char *key);

/* Puts the key, and where it was set, in front of the error. Returns false. */
bool study_blame(const struct study *study, const char *key, struct error *error);
