/* The mock's settings, and what it is sent. */
#pragma once

#include "base/buffer.h"

void feed_mock(struct slice input);
