/* The fuzz targets for what a user writes: studies, hypotheses, flags, filters and addresses. */
#pragma once

#include "base/buffer.h"

void feed_study(struct slice input);
void feed_hypotheses(struct slice input);
void feed_flag(struct slice input);
void feed_filter(struct slice input);
void feed_address(struct slice input);
