/* Facts about this machine and this process. */
#pragma once

#include "base/json.h"

/* Raises the soft limit on open files as far as the system allows, and returns it. */
long long host_raise_file_limit(void);

/* {"host", "os", "cpu", "cores", "memory_gb"} */
json_t *host_describe(void);

/* From the line "NAME: N kB" of a file such as /proc/meminfo; NAN without one. */
double host_size_gb(const char *path, const char *name);
