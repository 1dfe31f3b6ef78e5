/* Any rank but the first: it runs its part of each load, and writes nothing. */
#pragma once

#include "base/error.h"

/* Until the first rank says BYE. Fails if the link is broken. */
bool follower_serve(struct error *error);
