/* What is the same for every way of asking a machine's management controller for its power. */
#pragma once

#include "meter/source.h"

/* Adds the channel of the whole machine, and sets how often it is read. */
struct channel *bmc_channel(struct source *source, const char *id);
