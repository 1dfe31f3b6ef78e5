/* The peak memory of a server's processes on this machine. */
#pragma once

#include "server/processes.h"
#include "server/sampler.h"

/* All zeros watches nothing. */
struct footprint {
    /* private */
    process_ids ids;
    struct sampler sampler;
    double most_resident_gb;
};

/* `root` is a process above the server, or 0. */
void footprint_start(struct footprint *footprint, int port, int root);

/* The peak since the start in GB, with pages that the processes share counted once; or NAN. */
double footprint_stop(struct footprint *footprint);
