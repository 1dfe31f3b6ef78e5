/* What a server answers outside the measured requests. */
#pragma once

#include "base/buffer.h"

void feed_server(struct slice input);
