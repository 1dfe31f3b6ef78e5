/* Command lines, and those of `bench serve` as studies. */
#pragma once

#include "base/buffer.h"

void feed_arguments(struct slice input);
