/* Takes a lane from closed to open. None of it is on a request's clock. */
#include "wire/lane.h"
#include "wire/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define CONNECT_TIMEOUT (16 * SECOND) /* past the fourth SYN, for short listen queues */

void dial_fail(struct lane *lane, const char *problem)
{
    bool had_request = lane->send_when_open;

    lane_close(lane);
    if (had_request)
        reply_abandon(&lane->reply, FAILURE_CONNECT, "cannot connect to %s: %s",
                      lane->client->url.authority, problem);
    else
        lane->connect_problem = memory_copy_text(problem);
}

static int start_socket(struct lane *lane)
{
    lane->fd = socket_connect(lane->address->ai_addr, lane->address->ai_addrlen);
    if (lane->fd < 0)
        return errno;

    uv_poll_t *poll = memory_zeroed(1, sizeof *poll);
    int cause = -uv_poll_init_socket(&lane->client->loop, poll, lane->fd);
    if (cause) {
        close(lane->fd);
        free(poll);
        return cause;
    }
    poll->data = lane;
    lane->poll = poll;
    lane->since = clock_now();
    lane_set_state(lane, LANE_CONNECTING);
    lane_watch(lane, UV_WRITABLE);
    return 0;
}

/* Tries each of the host's addresses once, starting with the one that worked last. `cause` is
 * why the previous one failed, or 0 for the first. */
static void try_next_address(struct lane *lane, int cause)
{
    const struct client *client = lane->client;
    bool had_request = lane->send_when_open;
    size_t count = 0;

    for (const struct addrinfo *address = client->addresses; address; address = address->ai_next)
        count++;
    lane_close(lane);
    lane->send_when_open = had_request;
    if (!cause)
        lane->addresses_tried = 0;
    while (lane->addresses_tried < count) {
        if (!lane->addresses_tried++)
            lane->address = client->good_address;
        else
            lane->address = lane->address->ai_next ? lane->address->ai_next : client->addresses;

        int refusal = start_socket(lane);
        if (!refusal)
            return;
        if (cause != ECONNREFUSED) /* says more than a missing IPv6 route */
            cause = refusal;
    }
    dial_fail(lane, strerror(cause));
}

void lane_connect(struct lane *lane)
{
    if (lane->state == LANE_CLOSED)
        try_next_address(lane, 0);
}

void dial_shake_hands(struct lane *lane)
{
    char problem[256];

    lane_compact_sealed(lane);
    int result = tls_handshake(lane->tls, &lane->sealed);
    lane->unsent = buffer_slice(&lane->sealed);
    if (result == TLS_FAILED) {
        tls_explain(lane->tls, problem, sizeof problem);
        dial_fail(lane, problem);
    } else if (result == TLS_NEEDS_MORE) {
        lane_flush(lane);
    } else {
        lane_become_open(lane);
    }
}

static void on_connected(struct lane *lane)
{
    struct client *client = lane->client;

    client->good_address = lane->address;
    if (!client->tls) {
        lane_become_open(lane);
        return;
    }
    lane->tls = tls_new(client->tls, client->url.host);
    if (!lane->tls) {
        dial_fail(lane, "TLS could not start");
        return;
    }
    lane_set_state(lane, LANE_SHAKING_HANDS);
    dial_shake_hands(lane);
}

void dial_on_writable(struct lane *lane, bool is_broken)
{
    int cause = socket_error(lane->fd);

    if (cause || is_broken)
        try_next_address(lane, cause ? cause : ECONNRESET);
    else
        on_connected(lane);
}

void dial_on_closed(struct lane *lane)
{
    dial_fail(lane, "the server hung up during the TLS handshake; if it speaks plain HTTP, "
                    "use http://");
}

void dial_check_deadline(struct lane *lane, nanos now)
{
    if (now - lane->since <= earlier(CONNECT_TIMEOUT, lane->client->settings.first_output_timeout))
        return;
    if (lane->state == LANE_CONNECTING)
        try_next_address(lane, ETIMEDOUT);
    else
        dial_fail(lane, "the TLS handshake timed out");
}
