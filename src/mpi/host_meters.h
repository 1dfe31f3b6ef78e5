/* The power source `ranks`: the lowest rank on each host opens the meters there, and the first rank
 * reads their pages as it would an agent's. */
#pragma once

#include "base/buffer.h"
#include "mpi/roll.h"

/* On the first rank. The roll must last. */
void host_meters_offer(const struct roll *roll);

/* On another: answers that letter of METER. Returns whether a thread now takes the later ones. */
bool host_meters_serve(struct slice question);

void host_meters_close(void);
