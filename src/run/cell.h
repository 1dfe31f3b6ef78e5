/* One cell, end to end: wake the device, open the window, load, close it, judge, save. */
#pragma once

#include "run/bench.h"

/* Fills `cell`, which comes from plan_cell_record. A cell that fails is saved like any other; this
 * fails only when interrupted or when the store does. */
bool cell_run(struct bench *bench, const struct planned_cell *planned, json_t *cell,
              struct error *error);

/* Saves it with that status and no figures. */
bool cell_pass_over(struct bench *bench, json_t *cell, const char *status, const char *reason,
                    struct error *error);
