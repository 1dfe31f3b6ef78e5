#include "api/reply.h"

#include "api/batch.h"
#include "api/usage_check.h"
#include "base/secrets/secret.h"
#include "base/text/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define LONGEST_BATCH (INT64_C(4) << 30)

enum {
    LONGEST_DOCUMENT = 16 << 20,
    LONGEST_ERROR_BODY = 64 << 10,
    LONGEST_MESSAGE = 500,
    SAMPLE_LENGTH = 400, /* of a body that may turn out not to be events */
    SPLIT_EVENT_ROOM = 512,
    USUAL_TOKEN_BYTES = 8,
    LONGEST_RETRY_S = 3600,
    USUAL_TOKENS = 4096, /* of a reply that has no limit */
    MOST_TOKENS = 1 << 20,
};

void reply_expect(struct reply *reply, struct expected_reply expected)
{
    size_t room = expected.is_whole || !expected.api ? 0
                  : expected.max_tokens              ? (size_t)expected.max_tokens
                                                     : USUAL_TOKENS;

    free(reply->outcome.message);
    buffer_free(&reply->whole_body);
    *reply = (struct reply){
        .api = expected.api,
        .outcome = {.usage = NO_USAGE, .items = expected.items, .is_whole = expected.is_whole},
        .results = expected.results,
        .keeps_answer = expected.keeps_answer,
        .keeps_body = expected.keeps_body,
        .gaps = reply->gaps,
        .body = reply->body,
        .answer = reply->answer,
        .location = reply->location,
        .http = reply->http,
        .sse = reply->sse,
        .max_tokens = expected.max_tokens ? expected.max_tokens : MOST_TOKENS,
    };
    reply->gaps.count = 0;
    ARRAY_RESERVE(reply->gaps, room);
    buffer_clear(&reply->body);
    buffer_clear(&reply->answer);
    buffer_clear(&reply->location);
    http_reset(&reply->http, false);
    sse_reset(&reply->sse);
    buffer_reserve(&reply->sse.line, SPLIT_EVENT_ROOM);
    buffer_reserve(&reply->sse.data, SPLIT_EVENT_ROOM);
    if (expected.keeps_answer)
        buffer_reserve(&reply->answer, room * USUAL_TOKEN_BYTES);
}

void reply_free(struct reply *reply)
{
    free(reply->outcome.message);
    free(reply->gaps.items);
    buffer_free(&reply->body);
    buffer_free(&reply->answer);
    buffer_free(&reply->whole_body);
    buffer_free(&reply->location);
    http_free(&reply->http);
    sse_free(&reply->sse);
    *reply = (struct reply){0};
}

/* The message is `lead`, then whatever the server said in `body`. */
static void fail_with(struct reply *reply, enum failure failure, const char *lead,
                      struct slice body)
{
    struct buffer raw = {0}, message = {0};

    buffer_add_text(&raw, lead);
    if (slice_trim(body).length) {
        buffer_add_text(&raw, *lead ? ": " : "");
        openai_explain_error(body, &raw);
    }
    secret_hide(&raw); /* before cutting, which could leave half a key */
    bool shortened = raw.length > LONGEST_MESSAGE;
    text_add_printable(&message,
                       (struct slice){raw.data, shortened ? LONGEST_MESSAGE : raw.length});
    buffer_add_text(&message, shortened ? "..." : raw.length ? "" : "the server gave no reason");
    buffer_free(&raw);
    reply->outcome.failure = failure;
    reply->outcome.message = buffer_take(&message);
    reply->over = true;
}

static void fail_plainly(struct reply *reply, enum failure failure, const char *message)
{
    fail_with(reply, failure, message, slice_of(""));
}

static bool status_is_bad(const struct reply *reply)
{
    return reply->outcome.http_status && reply->outcome.http_status / 100 != 2;
}

static void fail_for_status(struct reply *reply)
{
    int status = reply->outcome.http_status;
    struct buffer lead = {0};

    buffer_printf(&lead, "HTTP %d", status);
    if (reply->location.length)
        buffer_printf(&lead, ", redirecting to %s", reply->location.data);
    fail_with(reply, status == 429 ? FAILURE_RATE_LIMITED : FAILURE_HTTP, lead.data,
              reply->http.encoding[0] ? slice_of("") : buffer_slice(&reply->body));
    buffer_free(&lead);
}

/* Some providers never send a finish reason. Usage alone does not show that the reply is whole: a
 * gateway adds it, and [DONE], to a stream that broke off. */
static bool is_whole_without_reason(const struct reply *reply)
{
    const struct outcome *outcome = &reply->outcome;

    return reply->said_done && outcome->outputs && outcome_has_count(outcome) &&
           (outcome->usage.generated >= reply->max_tokens ||
            (reply->ends_in_usage && !reply->expects_finish_reason));
}

/* A first event of white space may come with the role, before any token. The usage tells. */
static void drop_blank_opening(struct reply *reply)
{
    struct outcome *outcome = &reply->outcome;
    struct text_counts *answer = &reply->counts.answer;

    if (!reply->gaps.count || answer->first_words || reply->counts.reasoning.events ||
        outcome->called_tool || outcome->outputs != outcome->usage.generated + 1 ||
        outcome->outputs == reply->max_tokens)
        return;
    outcome->first_output = earlier(
        outcome->last_output, outcome->first_output + (nanos)reply->gaps.items[0] * MICROSECOND);
    outcome->first_answer = outcome->first_output;
    memmove(reply->gaps.items, reply->gaps.items + 1,
            --reply->gaps.count * sizeof *reply->gaps.items);
    outcome->outputs--;
    answer->events--;
}

/* False if the reply has not come to its end. */
static bool try_to_succeed(struct reply *reply)
{
    bool needs_end = reply->api && reply->api->needs_end_event && reply->form == FORM_EVENTS;

    if (needs_end ? !reply->outcome.finished || !reply->said_done
                  : !reply->outcome.finished && !is_whole_without_reason(reply))
        return false;
    if (!reply->outcome.finished)
        reply->outcome.finished = reply->done;
    drop_blank_opening(reply);
    usage_check(&reply->outcome, &reply->counts, reply->max_tokens, reply->reasoning_is_inferred);
    reply->over = true;
    return true;
}

static void on_output(struct reply *reply, nanos arrival)
{
    struct outcome *outcome = &reply->outcome;

    if (outcome->outputs++) {
        nanos gap = (arrival - outcome->last_output + MICROSECOND / 2) / MICROSECOND;
        ARRAY_PUSH(reply->gaps, (uint32_t)earlier(gap, UINT32_MAX));
    } else {
        outcome->first_output = arrival;
    }
    outcome->first_answer = reply->counts.first_answer;
    outcome->last_output = arrival;
}

static void on_model(struct model_names *names, struct slice name)
{
    uint32_t hash = model_name_hash(name);

    if (hash == names->first || hash == names->other)
        return;
    *(names->first ? &names->other : &names->first) = hash;
    for (struct slice part; name.length;)
        if ((part = slice_split(&name, '/')).length)
            slice_copy(part, names->shown, sizeof names->shown);
}

static void on_finish(struct reply *reply, struct slice reason, nanos arrival)
{
    enum finish meaning = finish_reason_meaning(reason);
    char message[96];

    slice_copy(reason, reply->outcome.finish_reason, sizeof reply->outcome.finish_reason);
    if (meaning == FINISH_FAILURE) {
        snprintf(message, sizeof message, "the server ended the stream with finish_reason \"%s\"",
                 reply->outcome.finish_reason);
        fail_plainly(reply, FAILURE_STREAM_ERROR, message);
    } else if (meaning != FINISH_NONE && !reply->outcome.finished) {
        reply->outcome.finished = arrival;
    }
}

/* Each part is a running total, which a later event may give or leave out. */
static void add_up_prompt(struct reply *reply, const struct event *event)
{
    struct usage *usage = &reply->outcome.usage;

    reply->uncached = event->usage.prompt > 0 ? event->usage.prompt : reply->uncached;
    reply->cache_written = event->cache_written > 0 ? event->cache_written : reply->cache_written;
    if (usage->prompt >= 0)
        usage->prompt = reply->uncached + reply->cache_written + later(0, usage->cached);
}

static void take_event(struct reply *reply, const struct event *event, nanos arrival)
{
    struct outcome *outcome = &reply->outcome;
    bool has_output = event->has_answer || event->has_reasoning;
    bool counted_more =
        outcome->outputs && event->usage.generated > later(0, outcome->usage.generated);

    if (has_output || counted_more || (event->finish_reason.length && !outcome->finished))
        reply->progressed = arrival; /* an empty event alone may be a heartbeat */
    if (has_output || !outcome->finished)
        stream_counts_add(&reply->counts, event, arrival);
    if (has_output || event->usage.generated > 0)
        reply->ends_in_usage = event->usage.generated > 0;
    if (event->usage.generated > 0)
        reply->reasoning_is_inferred = event->reasoning_is_inferred;
    usage_update(&outcome->usage, &event->usage);
    if (event->counts_prompt_in_parts)
        add_up_prompt(reply, event);
    outcome->called_tool |= event->tool_calls.length > 0;
    if (event->model.length)
        on_model(&outcome->model, event->model);
    if (reply->keeps_answer && reply->answer.length < LONGEST_DOCUMENT)
        event_add_answer(event, &reply->answer);
    if (has_output)
        on_output(reply, arrival);
    if (event->finish_reason.length)
        on_finish(reply, event->finish_reason, arrival);
}

static void on_event(struct reply *reply, struct sse_event raw, nanos arrival)
{
    struct event event;

    reply->any_event = true;
    if (!raw.is_error &&
        !event_template_parse(&reply->template, reply->api->read_event, raw.data, &event)) {
        fail_with(reply, FAILURE_PROTOCOL, "the server sent something that is not a JSON object",
                  raw.data);
        return;
    }
    if (raw.is_error || event.is_error) {
        fail_with(reply, FAILURE_STREAM_ERROR, "", raw.data);
        return;
    }
    take_event(reply, &event, arrival);
    if (event.is_end && !reply->said_done) {
        reply->progressed = reply->done = arrival;
        reply->said_done = true;
    }
    if (reply->over || event.is_end || !reply->progressed)
        return;
    /* The allowance is for gateways that split tokens into characters. */
    if (++reply->events > 8 * reply->max_tokens + 256)
        fail_plainly(reply, FAILURE_PROTOCOL, "the stream ran far past max_tokens and was cut off");
}

static void feed_events(struct reply *reply, struct slice piece, nanos arrival)
{
    struct sse_event event;
    enum sse_step step = SSE_NEEDS_MORE;

    reply->ends_in_output = false;
    while (!reply->over && (step = sse_next(&reply->sse, &piece, &event)) == SSE_EVENT) {
        uint32_t outputs = reply->outcome.outputs;

        on_event(reply, event, arrival);
        reply->ends_in_output = reply->outcome.outputs > outputs && piece.length < sizeof "\n";
    }
    if (step == SSE_TOO_LONG)
        fail_plainly(reply, FAILURE_PROTOCOL, "an event is longer than 16 MiB");
}

static void feed_batch(struct reply *reply, struct slice piece)
{
    vector_filter_feed(&reply->vectors, piece, &reply->body);
    if ((reply->events += (int64_t)piece.length) > LONGEST_BATCH)
        fail_plainly(reply, FAILURE_PROTOCOL, "the reply is longer than 4 GiB");
    else if (reply->body.length > LONGEST_DOCUMENT)
        fail_plainly(reply, FAILURE_PROTOCOL, "the reply has over 16 MiB besides its vectors");
}

/* Returns whether the results are those that were asked for, or else says how they differ. */
static bool check_results(const struct reply *reply, const struct event *event, char *problem,
                          size_t size)
{
    const struct api *api = reply->api;
    uint32_t items = reply->outcome.items, count = event->results + event->bad_results;

    if (count != reply->results)
        snprintf(problem, size, "the reply has %u %s%s for %u %s%s", count, api->result_noun,
                 plural(count), items, api->item_noun, plural(items));
    else if (event->bad_results)
        snprintf(problem, size, "%u of the reply's %u %ss are not finite, or not of one size",
                 event->bad_results, count, api->result_noun);
    else if (count == items && event->index_digest != batch_index_digest(items))
        snprintf(problem, size, "the reply's indexes do not name each %s once", api->item_noun);
    else
        return true;
    return false;
}

static void end_batch(struct reply *reply, nanos arrival)
{
    struct outcome *outcome = &reply->outcome;
    struct event event;
    char problem[128];

    if (!reply->api->read_event(buffer_slice(&reply->body), &event)) {
        fail_with(reply, FAILURE_PROTOCOL, "the reply is not JSON", buffer_slice(&reply->body));
    } else if (event.is_error) {
        fail_with(reply, FAILURE_STREAM_ERROR, "", buffer_slice(&reply->body));
    } else if (!check_results(reply, &event, problem, sizeof problem)) {
        fail_plainly(reply, FAILURE_PROTOCOL, problem);
    } else {
        take_event(reply, &event, arrival);
        on_output(reply, outcome->finished = arrival);
        outcome->usage.prompt = reply->counts_characters ? -1 : outcome->usage.prompt;
        reply->over = true;
    }
}

static void on_body(struct reply *reply, struct slice piece, nanos arrival)
{
    if (reply->keeps_body && reply->whole_body.length < LONGEST_DOCUMENT)
        buffer_add_slice(&reply->whole_body, piece);
    if (reply->outcome.items && !status_is_bad(reply)) {
        feed_batch(reply, piece);
        return;
    }
    /* Told by content: some servers mislabel a stream, and some ignore "stream": true. */
    if (reply->form == FORM_UNKNOWN) {
        struct slice start = slice_trim(piece);

        if (!start.length)
            return;
        reply->form = start.data[0] == '{' ? FORM_WHOLE : FORM_EVENTS;
        piece = slice_from(piece, (size_t)(start.data - piece.data));
    }
    if (reply->form == FORM_EVENTS) {
        if (!reply->declared_events && !reply->any_event && reply->body.length < SAMPLE_LENGTH) {
            size_t room = SAMPLE_LENGTH - reply->body.length;
            buffer_add(&reply->body, piece.data, piece.length < room ? piece.length : room);
        }
        feed_events(reply, piece, arrival);
        return;
    }
    buffer_add_slice(&reply->body, piece);
    if (status_is_bad(reply) && reply->body.length > LONGEST_ERROR_BODY)
        fail_for_status(reply);
    else if (reply->body.length > LONGEST_DOCUMENT)
        fail_plainly(reply, FAILURE_PROTOCOL, "the reply is longer than 16 MiB");
}

/* A date in place of the number is passed over. */
static void note_retry_after(struct reply *reply, struct slice value, double units_a_second)
{
    double number = 0;

    if (reply->http.status == 429 && text_to_number(slice_trim(value), &number) && number > 0)
        reply->retry_after = from_seconds(fmin(number / units_a_second, LONGEST_RETRY_S));
}

static void on_header(struct reply *reply, struct slice line)
{
    struct slice value;

    if (http_header_is(line, "content-type", &value))
        reply->declared_events =
            slice_is_any_case(slice_trim(slice_split(&value, ';')), "text/event-stream");
    else if (http_header_is(line, "server", &value))
        slice_copy(value, reply->server, sizeof reply->server);
    else if (reply->outcome.items && http_header_is(line, "x-compute-tokens", &value)) /* TEI's */
        text_to_count(value, INT32_MAX, &reply->outcome.usage.prompt);
    else if (http_header_is(line, "retry-after-ms", &value))
        note_retry_after(reply, value, 1e3);
    else if (!reply->retry_after && http_header_is(line, "retry-after", &value))
        note_retry_after(reply, value, 1);
    else if (reply->http.status / 100 == 3 && http_header_is(line, "location", &value))
        buffer_add_slice(&reply->location, slice_split(&value, '?'));
}

static void on_head(struct reply *reply)
{
    char message[128];

    reply->outcome.http_status = reply->http.status;
    if (status_is_bad(reply) || !reply->api || !reply->api->generates)
        reply->form = FORM_WHOLE;
    if (reply->http.encoding[0] && !status_is_bad(reply)) {
        snprintf(message, sizeof message,
                 "the reply is encoded with %s, although we asked for no encoding",
                 reply->http.encoding);
        fail_plainly(reply, FAILURE_PROTOCOL, message);
    }
}

/* Of a last event that lacks its blank line. Half an event is a cut, not nonsense, and a bare end
 * event vouches for nothing. */
static bool is_whole_event(const struct reply *reply, struct sse_event last)
{
    struct event event;

    return last.is_error ||
           (reply->api->read_event(last.data, &event) &&
            (!event.is_end || event.finish_reason.length || reply->api->needs_end_event));
}

/* The body has ended where its framing said that it would. */
static void on_end(struct reply *reply, nanos arrival)
{
    struct sse_event last;

    reply->ends_in_output = false;
    if (status_is_bad(reply)) {
        fail_for_status(reply);
        return;
    }
    if (!reply->api) {
        reply->over = true;
        return;
    }
    reply->ends_in_output = reply->outcome.is_whole && reply->form == FORM_WHOLE;
    if (reply->outcome.items) {
        end_batch(reply, arrival);
        return;
    }
    if (reply->form == FORM_WHOLE)
        on_event(reply, (struct sse_event){buffer_slice(&reply->body), false}, arrival);
    else if (sse_finish(&reply->sse, &last) && is_whole_event(reply, last))
        on_event(reply, last, arrival);

    if (reply->over || try_to_succeed(reply))
        return;
    if (reply->body.length &&
        !(reply->form == FORM_EVENTS ? reply->any_event : reply->outcome.outputs > 0))
        fail_with(reply, FAILURE_PROTOCOL, "the reply is not a stream of completions",
                  buffer_slice(&reply->body));
    else
        fail_plainly(reply, FAILURE_CUT,
                     reply->outcome.finished ? "the stream ended without its end event"
                                             : "the stream ended without a finish reason");
}

void reply_feed(struct reply *reply, struct slice bytes, nanos arrival)
{
    struct slice piece;
    char lead[96];

    reply->started |= bytes.length > 0;
    while (!reply->over) {
        switch (http_next(&reply->http, &bytes, &piece)) {
        case HTTP_NEEDS_MORE:
            return;
        case HTTP_START:
            break;
        case HTTP_HEADER:
            on_header(reply, piece);
            break;
        case HTTP_HEAD:
            on_head(reply);
            break;
        case HTTP_BODY:
            on_body(reply, piece, arrival);
            break;
        case HTTP_END:
            reply->reusable = reply->http.keep_alive && !bytes.length;
            on_end(reply, arrival);
            break;
        case HTTP_BROKEN:
            snprintf(lead, sizeof lead, "the reply is malformed (%s)", reply->http.problem);
            fail_with(reply, FAILURE_PROTOCOL, lead, piece);
            break;
        }
    }
}

void reply_closed(struct reply *reply, const char *cause, nanos arrival)
{
    if (reply->over)
        return;
    if (!cause && http_ends_at_close(&reply->http))
        on_end(reply, arrival);
    else
        reply_abandon(reply, FAILURE_CUT, "the connection %s%s before %s",
                      cause ? "broke: " : "closed", cause ? cause : "",
                      reply->started ? "the reply was complete" : "any reply");
}

void reply_abandon(struct reply *reply, enum failure failure, const char *format, ...)
{
    char message[LONGEST_MESSAGE];
    va_list arguments;

    if (reply->over)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (status_is_bad(reply))
        fail_for_status(reply);
    else if (!try_to_succeed(reply))
        fail_plainly(reply, reply->said_done ? FAILURE_CUT : failure,
                     reply->said_done ? "the stream ended without a finish reason" : message);
}
