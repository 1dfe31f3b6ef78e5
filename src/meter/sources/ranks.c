/* ranks[:SOURCE]: that source, or whatever `auto` finds, on every host of a tokdyno-mpi job. */
#include "meter/sources/ranks.h"

#include "meter/sources/prometheus.h"
#include "meter/spec.h"

static page_fetcher *fetch;

void ranks_source_connect(page_fetcher *fetcher)
{
    fetch = fetcher;
}

static bool check_ranks(const char *argument, struct error *error)
{
    struct slice rest = slice_of(argument), name = slice_split(&rest, ':');

    if (slice_is(name, "ranks") || slice_is(name, "none") || slice_is(name, "prometheus") ||
        slice_is(name, "redfish"))
        return fail(error, EXIT_USAGE,
                    "ranks takes a source that each host reads of itself, as in ranks:nvml");

    json_t *specs = json_pack("[s]", argument);
    bool good = meter_check(specs, error);
    json_decref(specs);
    return good;
}

static bool fetch_for(const struct source *source, struct buffer *pages, struct error *error)
{
    return fetch(source->argument ? source->argument : "auto", source->settings, pages, error);
}

/* The first pages take as long as the hosts' meters take to open, so they cannot be dated. */
static bool open_ranks(struct source *source, struct error *error)
{
    struct buffer pages = {0};

    prometheus_start(source);
    if (!fetch)
        return fail(error, EXIT_USAGE, "it is for tokdyno-mpi; name the source without ranks");

    bool fetched = fetch_for(source, &pages, error);
    buffer_free(&pages);
    return fetched;
}

static bool read_ranks(struct source *source, struct error *error)
{
    struct buffer pages = {0};
    nanos asked = clock_now();
    bool read = fetch_for(source, &pages, error) &&
                prometheus_take_page(source, buffer_slice(&pages), "", "the ranks' hosts",
                                     (struct poll_time){asked, clock_now()}, error);

    buffer_free(&pages);
    return read;
}

const struct source_type ranks_source = {
    .name = "ranks",
    .usage = "ranks[:SOURCE]",
    .takes_argument = true,
    .wraps_a_source = true,
    .open = open_ranks,
    .read = read_ranks,
    .close = prometheus_close,
    .check = check_ranks,
};
