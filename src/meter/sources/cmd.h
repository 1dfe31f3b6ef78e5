/* What a command of `cmd:` prints. */
#pragma once

#include "base/buffer.h"

/* The line is trimmed and not empty. */
bool cmd_parse_watts(struct slice line, double *watts);
