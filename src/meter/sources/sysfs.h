/* The folders and one-line files of Linux's sysfs. */
#pragma once

#include "meter/source.h"

enum { SYSFS_PATH_SIZE = 1024, SYSFS_TEXT_SIZE = 64 };

struct sysfs_path {
    char text[SYSFS_PATH_SIZE];
};

typedef ARRAY(struct sysfs_path) sysfs_paths;

struct sysfs_path sysfs_join(const char *folder, const char *name);

/* Where sysfs keeps a class of devices, such as hwmon. */
struct sysfs_path sysfs_class(const struct source *source, const char *name);

/* The entries whose names start with `prefix`, sorted. The caller frees the items. */
sysfs_paths sysfs_list(const char *folder, const char *prefix);

/* Trimmed, in SYSFS_TEXT_SIZE bytes; empty on failure. Errors are EXIT_ENVIRONMENT. */
bool sysfs_read_text(const char *folder, const char *name, char *out, struct error *error);

/* Fails for anything but a number of 0 or more. */
bool sysfs_read_number(const char *folder, const char *name, double *number, struct error *error);

/* For files that may be absent: these give an empty text, or NAN. */
void sysfs_text(const char *folder, const char *name, char *out);
double sysfs_number(const char *folder, const char *name);
