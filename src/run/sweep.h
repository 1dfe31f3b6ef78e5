/* Runs the cells that a server still owes: those of the plan, or those that a search asks for. */
#pragma once

#include "run/bench.h"
#include "run/forecast.h"
#include "run/ledger.h"

struct sweep {
    struct bench *bench;
    const json_t *redo; /* a list of FIELD=VALUE, or NULL */
    plan planned;       /* a search adds to it */
    struct ledger ledger;
    struct forecast forecast;

    /* private */
    plan pending;
    size_t done;
    ARRAY(long long) warmed; /* concurrencies */
};

/* Fails only when the run cannot go on. */
bool sweep_run(struct sweep *sweep, struct error *error);
void sweep_free(struct sweep *sweep);

/* Fails with EXIT_ENVIRONMENT if this process cannot hold so many connections. */
bool sweep_check_connections(long long concurrency, struct error *error);
