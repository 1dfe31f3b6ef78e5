/* The measurements and perplexities that the page shows beside its predictions. */
#pragma once

#include "predict/catalogue.h"

/* Adds "measurements", "perplexities" and "credits" to the page's data. `summary` may be NULL. */
void measured_put(json_t *data, const struct catalogue *catalogue, const json_t *summary,
                  const struct notices *notices);
