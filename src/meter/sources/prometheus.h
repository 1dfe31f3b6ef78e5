/* For a source whose pages come some other way than by HTTP. */
#pragma once

#include "meter/source.h"

void prometheus_start(struct source *source);

/* Takes the readings of a page that was written during `poll`. `origin` names it in ids and errors.
 */
bool prometheus_take_page(struct source *source, struct slice page, const char *selector,
                          const char *origin, struct poll_time poll, struct error *error);
void prometheus_close(struct source *source);
