/* The fuzz targets for the files that the predictor reads. */
#pragma once

#include "base/buffer.h"

void feed_config(struct slice input);
void feed_gguf(struct slice input);
void feed_catalogue(struct slice input);

/* Read once, and never freed. */
const struct catalogue *built_in_catalogue(void);
