#include "tools/mock/stream.h"

#include "tools/mock/words.h"

#include <stdlib.h>

#define HEAD "HTTP/1.1 200 OK\r\nContent-Type: %s\r\nTransfer-Encoding: chunked\r\n"

enum { SHORT_REQUEST = 16, NATURAL_LENGTH = 24, MOST_TRUTHS = 100000, MOST_NUMBERS = 1 << 25 };

struct stream {
    struct streams *streams;
    struct listener_peer *peer;
    struct job *job;
    const struct api *api;
    struct buffer word, events, unsent; /* of one step, and in chunks */
    const char *fault;                  /* "" for none */
    struct served_reply reply;
    char *model, *tool; /* the reply's */
    struct mock_words words;
    long long reasoning_tokens, held_tokens;
    bool wants_usage, is_streamed, is_corrupt;
};

void stream_respond_json(struct listener_peer *peer, int status, json_t *body)
{
    struct buffer text = {0};

    json_write(&text, body, 0);
    listener_respond(peer, status, "application/json", buffer_slice(&text));
    buffer_free(&text);
    json_decref(body);
}

void stream_refuse(struct listener_peer *peer, int status, const char *message)
{
    stream_respond_json(peer, status,
                        json_pack("{s{sssi}}", "error", "message", message, "code", status));
}

static bool suffers(const struct stream *stream, const char *fault)
{
    return !strcmp(stream->fault, fault);
}

static const char *choose_fault(struct streams *streams, bool is_long)
{
    const struct mock_settings *is = streams->engine.settings;

    if (!is->fault || !is_long || ++streams->long_requests % is->fault_every)
        return "";
    return is->fault;
}

/* Answers at once, and returns false, if the request cannot be served. */
static bool accept_request(const struct stream *stream, const json_t *request,
                           const struct served_request *asked, const struct mock_prompt *prompt)
{
    const struct mock_settings *is = stream->streams->engine.settings;
    const char *always = is->fault ? is->fault : "";
    struct listener_peer *peer = stream->peer;
    long long tokens = stream->api->generates ? asked->max_tokens : 0;

    if (!strcmp(always, "stale-connection") && peer->served)
        listener_hang_up(peer);
    else if (!json_object_get(request, stream->api->input_field) || asked->max_tokens < 1)
        stream_refuse(peer, 400,
                      "the body must be a JSON object, with an input, any limit above 0, and no "
                      "integer of over 63 bits");
    else if (!stream->api->generates &&
             (!prompt->items || asked->dimensions < 0 || asked->top_n < 0 ||
              stream->reply.dimensions > MOST_NUMBERS / prompt->items))
        stream_refuse(peer, 400, "the batch is empty, or its reply would be too large");
    else if (strcmp(json_get_text_or(request, "model", is->model), is->model) != 0)
        stream_refuse(peer, 404, "there is no such model");
    else if (!strcmp(always, "strict") && json_object_get(request, "ignore_eos"))
        stream_refuse(peer, 400, "unrecognized request argument: ignore_eos");
    else if (tokens > is->context - prompt->length && strcmp(always, "cut-prompt") != 0)
        stream_refuse(peer, 400, "the prompt and max_tokens exceed the context length");
    else if (suffers(stream, "http-error"))
        stream_refuse(peer, 500, "simulated failure");
    else if (suffers(stream, "rate-limit"))
        stream_refuse(peer, 429, "simulated rate limit");
    else
        return true;
    return false;
}

static char *escaped_copy(const char *text)
{
    struct buffer escaped = {0};

    json_add_escaped(&escaped, slice_of(text));
    buffer_reserve(&escaped, 0);
    return buffer_take(&escaped);
}

/* Only what fits the context is read; a longer prompt comes this far under cut-prompt alone. */
static void begin_reply(struct stream *stream, const struct served_request *asked,
                        const struct mock_prompt *prompt)
{
    struct streams *streams = stream->streams;
    struct served_reply *reply = &stream->reply;

    reply->model = stream->model = escaped_copy(streams->engine.settings->model);
    reply->tool = stream->tool = asked->tool ? escaped_copy(asked->tool) : NULL;
    reply->usage = NO_USAGE;
    reply->usage.prompt = prompt->kept;
    reply->usage.generated = 0;
    if (streams->engine.settings->prefix_cache && stream->api->generates)
        reply->usage.cached =
            prefix_cache_serve(&streams->cache, prompt->tokens.items, prompt->tokens.count,
                               streams->engine.settings->cache_tokens);
    reply->items = (asked->top_n ? earlier(asked->top_n, prompt->items) : prompt->items) -
                   suffers(stream, "short");
    reply->in_base64 = asked->wants_base64;
    reply->is_not_finite = suffers(stream, "not-finite");
}

static void add_chunk(struct stream *stream, struct slice bytes)
{
    if (!bytes.length) /* an empty chunk would end the body */
        return;
    buffer_printf(&stream->unsent, "%zx\r\n", bytes.length);
    buffer_add_slice(&stream->unsent, bytes);
    buffer_add_text(&stream->unsent, "\r\n");
}

static void add_step(struct stream *stream, enum served_step step, const char *text)
{
    struct served_reply *reply = &stream->reply;

    buffer_clear(&stream->events);
    if (stream->is_streamed)
        stream->api->write_event(reply, step, text, &stream->events);
    else if (step == STEP_FINISH)
        stream->api->write_whole(reply, &stream->events);
    else if (step == STEP_ERROR)
        buffer_printf(&stream->events, "{\"error\":{\"message\":\"%s\"}}", text);
    add_chunk(stream, buffer_slice(&stream->events));
    buffer_add_text(step == STEP_REASONING ? &reply->reasoning : &reply->answer, text);
    reply->last_step = step;
}

/* A reply that is not streamed has its head held back too. */
static void begin_body(struct stream *stream)
{
    buffer_printf(&stream->unsent, HEAD "%s",
                  stream->is_streamed ? "text/event-stream" : "application/json",
                  suffers(stream, "gzip") ? "Content-Encoding: gzip\r\n" : "");
    if (!stream->api->generates) /* as TEI does */
        buffer_printf(&stream->unsent, "X-Compute-Tokens: %lld\r\n",
                      (long long)stream->reply.usage.prompt);
    buffer_add_text(&stream->unsent, "\r\n");
    add_step(stream, STEP_START, "");
    if (!stream->is_streamed)
        return;
    listener_write(stream->peer, buffer_slice(&stream->unsent));
    buffer_clear(&stream->unsent);
}

/* A batch takes the time of a first token. */
static void submit(struct stream *stream, const json_t *request, long long limit)
{
    struct mock_engine *engine = &stream->streams->engine;
    const struct usage *usage = &stream->reply.usage;
    bool forces_length = stream->api->can_force_length && json_get_bool(request, "ignore_eos");
    long long natural = suffers(stream, "short") ? limit / 2
                        : forces_length          ? limit
                                                 : NATURAL_LENGTH;

    stream->reply.hits_limit = natural >= limit;
    stream->job =
        engine_submit(engine, stream, usage->prompt - later(0, usage->cached),
                      stream->api->generates ? earlier(natural, limit) : 1, stream->peer->arrived);
    stream->job->is_batch = !stream->api->generates;
    if (suffers(stream, "frozen-counter") && !engine->sensor.frozen_at)
        engine->sensor.frozen_at = stream->peer->arrived;
}

static bool server_has_fault(const struct streams *streams, const char *fault)
{
    return streams->engine.settings->fault && !strcmp(streams->engine.settings->fault, fault);
}

static void choose_words(struct stream *stream, const struct served_request *asked)
{
    struct streams *streams = stream->streams;
    struct stream *other = streams->unpaired;

    stream->words = mock_words_for(&asked->messages);
    stream->reply.has_logprobs = asked->wants_logprobs;
    stream->held_tokens = stream->reply.usage.prompt + asked->max_tokens;
    streams->held_tokens += stream->held_tokens;
    stream->is_corrupt =
        server_has_fault(streams, "wrong-sometimes") &&
        !random_below(&streams->random, (uint64_t)streams->engine.settings->fault_every);
    if (!server_has_fault(streams, "swap-streams"))
        return;
    streams->unpaired = other ? NULL : stream;
    if (other) {
        struct mock_words own = stream->words;

        stream->words = other->words;
        other->words = own;
    }
}

void stream_begin(struct streams *streams, struct listener_peer *peer, const struct api *api)
{
    const struct mock_settings *is = streams->engine.settings;
    json_t *request = json_loadb(buffer_text(&peer->body), peer->body.length, JSON_ALLOW_NUL, NULL);
    struct served_request asked = {.max_tokens = SHORT_REQUEST};

    api->read_request(request, &asked);

    struct mock_prompt prompt = mock_prompt_read(api, &asked.messages, is);
    struct stream wanted = {
        .streams = streams,
        .peer = peer,
        .api = api,
        .fault = choose_fault(streams, asked.max_tokens > SHORT_REQUEST || prompt.items > 1),
        .reply.dimensions = asked.dimensions ? asked.dimensions : is->dimensions,
        .reasoning_tokens = api->has_chat_template ? is->reasoning_tokens : 0,
        .wants_usage = asked.wants_usage,
        .is_streamed = api->generates && json_get_bool(request, "stream"),
    };

    if (accept_request(&wanted, request, &asked, &prompt)) {
        struct stream *stream = peer->job = memory_zeroed(1, sizeof *stream);

        *stream = wanted;
        begin_reply(stream, &asked, &prompt);
        choose_words(stream, &asked);
        submit(stream, request, asked.max_tokens);
        begin_body(stream);
    }
    free(prompt.tokens.items);
    messages_free(&asked.messages);
    json_decref(request);
}

/* A tool's arguments are one JSON object, with a word in each token. */
static const char *argument_token(bool is_first, bool is_last)
{
    return is_first  ? is_last ? "{\\\"text\\\":\\\"word\\\"}" : "{\\\"text\\\":\\\"word"
           : is_last ? " word\\\"}"
                     : " word";
}

/* Once it has gone wrong it stays so. */
static void add_word(struct stream *stream, enum served_step step)
{
    struct streams *streams = stream->streams;
    const struct mock_settings *is = streams->engine.settings;

    stream->is_corrupt |=
        (server_has_fault(streams, "wrong-when-busy") &&
         streams->engine.running > is->fault_users) ||
        (server_has_fault(streams, "wrong-when-full") && streams->held_tokens > is->cache_tokens);
    buffer_clear(&stream->word);
    if (stream->is_corrupt)
        mock_words_add_garbage(random_next(&streams->random), &stream->word);
    else
        mock_words_add_next(step == STEP_REASONING ? &(struct mock_words){0} : &stream->words,
                            &stream->word);
    add_step(stream, step, stream->word.data);
}

static void add_token(struct stream *stream, bool is_last)
{
    struct served_reply *reply = &stream->reply;
    long long made = reply->usage.generated = stream->job->made;

    if (stream->streams->unpaired == stream)
        stream->streams->unpaired = NULL;
    if (stream->reasoning_tokens)
        reply->usage.reasoning = earlier(made, stream->reasoning_tokens);
    if (made <= stream->reasoning_tokens)
        add_word(stream, STEP_REASONING);
    else if (reply->tool)
        add_step(stream, STEP_TOOL_CALL, argument_token(!reply->answer.length, is_last));
    else
        add_word(stream, STEP_ANSWER);
    if (is_last)
        add_step(stream, STEP_FINISH, "");
    if (is_last && stream->wants_usage && !suffers(stream, "no-usage"))
        add_step(stream, STEP_USAGE, "");
}

static void note_truth(const struct stream *stream, nanos ttft)
{
    json_t *truths = stream->streams->true_ttft_ms;
    struct slice id = listener_header(stream->peer, "x-request-id");

    if (json_object_size(truths) >= MOST_TRUTHS)
        json_object_clear(truths);
    if (id.length)
        json_object_setn_new(truths, id.data, id.length, json_real(to_milliseconds(ttft)));
}

static void stream_free(struct stream *stream)
{
    stream->peer->job = NULL;
    stream->streams->held_tokens -= stream->held_tokens;
    if (stream->streams->unpaired == stream)
        stream->streams->unpaired = NULL;
    buffer_free(&stream->word);
    free(stream->model);
    free(stream->tool);
    buffer_free(&stream->reply.reasoning);
    buffer_free(&stream->reply.answer);
    buffer_free(&stream->events);
    buffer_free(&stream->unsent);
    free(stream);
}

void stream_abandon(struct listener_peer *peer)
{
    struct stream *stream = peer->job;

    if (!stream)
        return;
    engine_cancel(&stream->streams->engine, stream->job);
    stream_free(stream);
}

void stream_emit(struct job *job)
{
    struct stream *stream = job->owner;
    struct listener_peer *peer = stream->peer;
    bool strikes = job->made > job->tokens / 2, ends = job->made == job->tokens;

    if (strikes && (suffers(stream, "stall") || suffers(stream, "cut"))) {
        bool cut = suffers(stream, "cut");

        stream_abandon(peer);
        if (cut)
            listener_hang_up(peer);
        return;
    }
    if (strikes && suffers(stream, "garbage")) {
        add_chunk(stream, slice_of("data: <<simulated garbage>>\n\n"));
        ends = true;
    } else if (strikes && suffers(stream, "stream-error")) {
        add_step(stream, STEP_ERROR, "simulated engine failure");
        ends = true;
    } else {
        add_token(stream, ends);
    }
    if (ends) {
        add_step(stream, STEP_END, "");
        buffer_add_text(&stream->unsent, "0\r\n\r\n");
    }
    if (ends || (stream->is_streamed && !suffers(stream, "buffer"))) {
        nanos now = clock_now();

        listener_write(peer, buffer_slice(&stream->unsent));
        buffer_clear(&stream->unsent);
        if (job->made == 1)
            note_truth(stream, now - job->arrived);
    }
    if (ends) {
        job->owner = NULL; /* so that its slot passes on at the time when it was due */
        stream_free(stream);
        listener_end_response(peer);
    }
}
