/* Whether the devices that are metered are those that serve. */
#pragma once

#include "run/bench.h"

/* For `auto`: keeps the devices that the server works on, and says which. */
bool scope_choose_devices(struct bench *bench, struct error *error);

/* Raises meter_scope where there is evidence for it. */
void scope_judge(const struct bench *bench, json_t *cell, const struct window *window);
