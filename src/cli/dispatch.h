/* What tokdyno and tokdyno-mpi share: finding a command, and running it. */
#pragma once

#include "base/error.h"

/* Before anything else. */
void dispatch_prepare(void);

/* Runs the command that the words name, and returns its exit code. */
int dispatch(char **words, struct error *error);

/* Shows the command's error, if it left one. */
void dispatch_complain(int code, const struct error *error);
