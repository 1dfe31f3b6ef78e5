/* Which processes of this machine make up a server. */
#pragma once

#include "base/memory.h"

typedef ARRAY(int) process_ids;

/* Those that listen on the port, and their descendants. Finds none without Linux's /proc, or
 * without the right to look at them. */
void processes_behind_port(int port, process_ids *ids);
