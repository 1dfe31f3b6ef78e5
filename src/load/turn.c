#include "load/turn.h"

#include "base/text/json_scanner.h"
#include "client/live_counts.h"

#include <stdlib.h>

/* Recorded traffic has some very short replies, for which a provider refuses to be asked. */
static int64_t max_tokens_of(const struct turn *turn, const struct workload_request *request)
{
    const struct workload_spec *spec = turn->session.spec;

    return spec->agents || spec->trace || spec->file_lengths
               ? later(request->max_tokens, client_quirks(turn->target->client)->least_max_tokens)
               : request->max_tokens;
}

static void write_request(struct turn *turn, const struct workload_request *request)
{
    const struct dialect *dialect = &turn->target->dialect;
    const struct logged_request *logged = request->logged;
    struct session *session = &turn->session;
    char session_id[SESSION_ID_SIZE];
    struct api_request whole = {request->id,
                                &session->messages,
                                max_tokens_of(turn, request),
                                logged ? buffer_slice(&logged->body) : slice_of(""),
                                session->spec->session_header,
                                session_id};

    if (whole.session_header)
        workload_session_id(session->workload, session->number, session_id);
    request_write(&turn->request, turn->target->client, dialect, &whole);
    turn->expected = request_expected_reply(dialect, &whole);
    turn->exchange = (struct exchange){
        .prompt_id = request->prompt_id,
        .batch = -1,
        .conversation = turn->exchange.conversation,
        .number_in_class = session->number,
        .class_index = turn->exchange.class_index,
        .turn = session->turn,
        .mark = request->mark,
        .agent = request->agent,
        .ideal_cached_tokens = (int32_t)request->ideal_cached_tokens,
        .input_tokens = request->input_tokens,
        .output_tokens = dialect->api->generates ? whole.max_tokens : 0,
        .least_tokens = request->least_tokens,
        .shared_tokens = request->shared_tokens,
        .own_tokens = (int32_t)earlier(request->own_tokens, INT32_MAX),
        .extra_tokens = (int32_t)earlier(request->extra_tokens, INT32_MAX),
        .size = request_size_of(
            dialect, &whole,
            request->input_tokens +
                (request->input_tokens && dialect->api->has_query ? request->extra_tokens : 0)),
    };
    if (logged) {
        turn->exchange.size.items = turn->expected.items = (uint32_t)logged->items;
        turn->expected.results = (uint32_t)logged->results;
    }
    memcpy(turn->exchange.id, request->id, sizeof turn->exchange.id);
    if (session->is_last)
        messages_free(&session->messages);
}

struct turn *turn_new(const struct target *target, const struct workload_spec *spec,
                      struct due_session start)
{
    struct turn *turn = memory_zeroed(1, sizeof *turn);
    struct workload_request request;

    turn->target = target;
    turn->due = start.due;
    turn->exchange.conversation = (int64_t)start.number;
    turn->exchange.class_index = (uint32_t)start.class_index;
    if (spec->agents) {
        turn->session =
            (struct session){start.number_in_class, target->workload, spec, .is_last = true};
        return turn;
    }
    session_start(&turn->session, target->workload, spec, start.number_in_class, &request);
    write_request(turn, &request);
    return turn;
}

void turn_write(struct turn *turn)
{
    struct workload_request request;

    agent_replay_compose(turn->agents->replay, (uint32_t)turn->session.turn, &request);
    messages_add_text(&turn->session.messages, ROLE_USER, request.prompt);
    write_request(turn, &request);
}

bool turn_advance(struct turn *turn, const struct exchange *ended)
{
    struct workload_request request;

    if (!session_next(&turn->session, &ended->outcome, ended->answer, &request))
        return false;
    write_request(turn, &request);
    return true;
}

void turn_free(struct turn *turn)
{
    if (turn->agents && !--turn->agents->turns) {
        agent_replay_free(turn->agents->replay);
        free(turn->agents);
    }
    session_free(&turn->session);
    buffer_free(&turn->request);
    free(turn);
}

void turn_prepare(struct turn *turn, struct connection *connection, bool keeps_answer)
{
    turn->connection = connection;
    turn->expected.keeps_answer = keeps_answer || !turn->session.is_last;
    connection_prepare(connection, &turn->request, turn->expected);
    if (turn->session.is_last)
        buffer_free(&turn->request); /* the connection's spare */
}

void turn_enter(struct turn *turn, struct window *window)
{
    turn->place = window->exchanges.count;
    window_add(window, &turn->exchange);
    live_counts_note_sent();
}

static char *unescaped_answer(const struct reply *reply)
{
    struct buffer answer = {0};

    if (!reply->answer.length)
        return NULL;
    scan_unescape(buffer_slice(&reply->answer), &answer);
    for (char *zero; (zero = memchr(answer.data, 0, answer.length));)
        *zero = ' '; /* it would end the text */
    return buffer_take(&answer);
}

struct exchange *turn_collect(struct turn *turn, struct window *window)
{
    struct exchange *exchange = &window->exchanges.items[turn->place];
    struct reply *reply = connection_reply(turn->connection);
    const struct request_timing *timing = connection_timing(turn->connection);

    exchange->outcome = reply->outcome;
    reply->outcome.message = NULL;
    exchange->answer = unescaped_answer(reply);
    exchange->quoted_mark = exchange->answer ? mark_find(exchange->answer) : 0;
    exchange->sent = timing->sent;
    exchange->ended = timing->sent ? timing->last_read : 0;
    exchange->doubt_first = timing->doubt_first;
    exchange->doubt_later = timing->doubt_later;
    exchange->reused = timing->reused;
    exchange->resent = timing->resent;
    exchange->stamped = timing->stamped;
    exchange->read_late = timing->read_late;
    window_add_gaps(window, exchange, reply->gaps.items, reply->gaps.count);
    window->end = later(window->end, exchange->outcome.last_output);
    connection_release(turn->connection);
    live_counts_note_ended(exchange->outcome.failure ? 0
                                                     : later(0, outcome_tokens(&exchange->outcome) -
                                                                    exchange->outcome.outputs),
                           exchange->outcome.failure);
    return exchange;
}
