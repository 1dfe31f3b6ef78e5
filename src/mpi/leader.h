/* The first rank's side of a job: it runs the study, and hands the others their part of each load.
 */
#pragma once

#include "base/error.h"

/* Meets the other ranks. From then on loads are spread over them, and `ranks` is a power source. */
bool leader_start(struct error *error);

/* Lets them go. Fails if the link is broken. */
bool leader_finish(struct error *error);
