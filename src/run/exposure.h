/* Credentials that a study would send to another host in plain text. No I/O. */
#pragma once

#include "study/study.h"

/* Fails with a warning that says which, and what to do about it. The run may go on. */
bool exposure_check(const struct study *study, struct error *warning);
