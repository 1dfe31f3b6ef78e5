/* A user's own results, brought to bear on the catalogue's constants. */
#pragma once

#include "predict/evidence.h"

/* Moves a setup's constants towards samples of its engine and device, of which there is at least
 * one: the further, the more there are. Its intervals follow. */
void calibrate(struct setup *setup, const selection *samples);
