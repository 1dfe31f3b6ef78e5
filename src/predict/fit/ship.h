/* The constants that the catalogue ships, as a catalogue file. */
#pragma once

#include "predict/evidence.h"

/* A [[constants]] for each engine on each device of the samples and on its family, and for each of
 * the catalogue's engines on any other device. */
void ship_constants(const struct catalogue *catalogue, const selection *samples,
                    struct buffer *out);
