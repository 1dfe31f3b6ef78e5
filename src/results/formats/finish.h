/* From the cells that a format has read to a run: its id, its variants and its repeats. */
#pragma once

#include "results/formats/format.h"

/* A new object with "cells" and "variants". */
json_t *import_finish(struct import *import, const char *source);
