#include "meter/sources/bmc.h"

#define POLL_INTERVAL (500 * MILLISECOND)
#define SHORTEST_PERIOD SECOND

struct channel *bmc_channel(struct source *source, const char *id)
{
    struct channel description = {.boundary = BOUNDARY_SYSTEM};

    slice_copy(slice_of(id), description.id, sizeof description.id);

    struct channel *channel = source_channel(source, &description);
    source->poll_interval = POLL_INTERVAL;
    /* A controller does not tell its period, which shows only once the value has changed often. */
    channel_set_timing(channel, SHORTEST_PERIOD, 0, false);
    if (!source->failures)
        notify(&source->settings->notices,
               "%s may refresh its reading only every 10 s or more; unless you know that it is "
               "faster, pass --min-window-s 60",
               source->type->name);
    return channel;
}
