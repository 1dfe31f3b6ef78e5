/* The fuzz targets for tables, numbers, requests to our listeners and engines' metrics. */
#pragma once

#include "base/buffer.h"

void feed_csv(struct slice input);
void feed_number(struct slice input);
void feed_request(struct slice input);
void feed_metrics(struct slice input);
