#include "mpi/roll.h"

#include "mpi/link.h"
#include "mpi/parcel.h"

#include <stdlib.h>
#include <unistd.h>

struct host_name {
    char text[256];
};

/* As text, which any build can read. */
static struct buffer write_hello(void)
{
    struct host_name host = {"unnamed"};
    struct buffer hello = {0};

    gethostname(host.text, sizeof host.text - 1);
    buffer_printf(&hello, "%s\n", host.text);
    parcel_describe_layout(&hello);
    return hello;
}

void roll_answer(void)
{
    struct buffer hello = write_hello();
    link_send(0, HELLO, &hello);
}

static bool read_hello(size_t rank, struct buffer hello, struct host_name *host,
                       struct error *error)
{
    struct slice layout = buffer_slice(&hello);
    struct buffer own = {0};

    slice_copy(slice_split(&layout, '\n'), host->text, sizeof host->text);
    link_name(rank, host->text);
    parcel_describe_layout(&own);

    bool is_alike = slice_is(layout, own.data);
    buffer_free(&own);
    buffer_free(&hello);
    return is_alike || fail(error, EXIT_ENVIRONMENT,
                            "%s runs another build of tokdyno-mpi; install the same on every host",
                            link_name_of(rank));
}

bool roll_call(struct roll *roll, struct error *error)
{
    struct host_name *hosts = memory_zeroed(link_size(), sizeof *hosts);
    bool good = true;

    *roll = (struct roll){.first_on_host = memory_zeroed(link_size(), sizeof(size_t))};
    for (size_t rank = 0; good && rank < link_size(); rank++) {
        struct letter hello = {HELLO, rank ? (struct buffer){0} : write_hello()};
        size_t *first = &roll->first_on_host[rank];

        good = (!rank || link_await(rank, ABOUT(HELLO), &hello, error)) &&
               read_hello(rank, hello.body, &hosts[rank], error);
        while (strcmp(hosts[*first].text, hosts[rank].text) != 0)
            ++*first;
        roll->hosts += *first == rank;
    }
    free(hosts);
    return good;
}
