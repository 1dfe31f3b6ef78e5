/* A stranger's run folder. */
#pragma once

#include "base/buffer.h"

void feed_store(struct slice input);
