/* What a machine tells of itself, and the files that describe one. */
#pragma once

#include "base/buffer.h"

void feed_machine(struct slice input);
