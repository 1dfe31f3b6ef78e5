/* Reads an answer's text, log-probabilities or vector from the body of its reply. */
#include "answers/answer.h"
#include "base/secrets/secret.h"
#include "base/text/json_scanner.h"
#include "base/text/text.h"

#include <math.h>

#define LEAST_LOGPROB (-9999.0) /* as vLLM writes one of minus infinity */

static void copy_text(struct slice escaped, char *out, size_t size)
{
    struct buffer text = {0}, valid = {0};

    scan_unescape(escaped, &text);
    secret_hide(&text);
    text_add_valid(&valid, buffer_slice(&text));
    slice_copy(buffer_slice(&valid), out, size);
    buffer_free(&text);
    buffer_free(&valid);
}

static double take_logprob(struct scanner *s)
{
    double logprob = LEAST_LOGPROB;

    return text_to_number(scan_skip(s), &logprob) ? fmin(0, fmax(LEAST_LOGPROB, logprob))
                                                  : LEAST_LOGPROB;
}

static void add_alternative(struct answer_token *token, struct scored_token alternative)
{
    if (token->alternative_count < ANSWER_ALTERNATIVES)
        token->alternatives[token->alternative_count++] = alternative;
}

/* {"token", "logprob", "top_logprobs": [the same]}. The scanner limits the depth. */
static struct answer_token take_token(struct scanner *s)
{
    struct answer_token token = {0};
    struct slice key, text;

    for (bool open = scan_object(s); open && scan_member(s, &key);) {
        if (slice_is(key, "logprob"))
            token.chosen.logprob = take_logprob(s);
        else if (slice_is(key, "top_logprobs"))
            for (bool is_list = scan_array(s); is_list && scan_element(s);)
                add_alternative(&token, take_token(s).chosen);
        else if (scan_string(s, &text) && slice_is(key, "token"))
            copy_text(text, token.chosen.text, sizeof token.chosen.text);
    }
    return token;
}

static void take_tokens(struct scanner *s, struct check_answer *answer)
{
    for (bool open = scan_array(s); open && scan_element(s);) {
        struct answer_token token = take_token(s);

        if (answer->token_count < ANSWER_TOKENS)
            answer->tokens[answer->token_count++] = token;
    }
}

static void take_column_entry(struct scanner *s, struct slice column, struct answer_token *token)
{
    struct slice text;

    if (slice_is(column, "token_logprobs")) {
        token->chosen.logprob = take_logprob(s);
    } else if (slice_is(column, "top_logprobs")) {
        for (bool open = scan_object(s); open && scan_member(s, &text);) {
            struct scored_token alternative = {.logprob = take_logprob(s)};

            copy_text(text, alternative.text, sizeof alternative.text);
            add_alternative(token, alternative);
        }
    } else if (scan_string(s, &text) && slice_is(column, "tokens")) {
        copy_text(text, token->chosen.text, sizeof token->chosen.text);
    }
}

/* A list of tokens, chat's {"content": that list}, or the columns of completions. */
static void take_logprobs(struct scanner *s, struct check_answer *answer)
{
    size_t first = answer->token_count;
    struct slice key;

    if (scan_peek(s) == '[') {
        take_tokens(s, answer);
        return;
    }
    for (bool open = scan_object(s); open && scan_member(s, &key);) {
        size_t at = first;

        if (slice_is(key, "content")) {
            take_tokens(s, answer);
            continue;
        }
        for (bool is_list = scan_array(s); is_list && scan_element(s); at++)
            take_column_entry(s, key,
                              at < ANSWER_TOKENS ? &answer->tokens[at] : &(struct answer_token){0});
        if (slice_is(key, "tokens"))
            answer->token_count = (size_t)earlier((int64_t)at, ANSWER_TOKENS);
    }
}

static void take_base64(struct slice escaped, struct check_answer *answer)
{
    struct buffer text = {0}, bytes = {0};
    float number = 0;

    scan_unescape(escaped, &text);
    text_decode_base64(&bytes, buffer_slice(&text));
    for (; answer->dimensions < ANSWER_DIMENSIONS &&
           (answer->dimensions + 1) * sizeof number <= bytes.length;
         answer->dimensions++) {
        memcpy(&number, bytes.data + answer->dimensions * sizeof number, sizeof number);
        answer->vector[answer->dimensions] = isfinite(number) ? number : 0;
    }
    buffer_free(&text);
    buffer_free(&bytes);
}

/* Wherever they stand. Of an embedding, the first list of numbers is the vector. */
static void take_numbers(struct scanner *s, struct check_answer *answer, bool is_embedding)
{
    struct slice key, text;
    bool wants_vector = is_embedding && !answer->dimensions;

    if (scan_peek(s) == '[') {
        for (scan_array(s); scan_element(s);) {
            if (!wants_vector || strchr("[{", scan_peek(s)) ||
                answer->dimensions == ANSWER_DIMENSIONS)
                take_numbers(s, answer, is_embedding);
            else if (text_to_number(scan_skip(s), &answer->vector[answer->dimensions]))
                answer->dimensions++;
        }
        return;
    }
    for (bool open = scan_object(s); open && scan_member(s, &key);) {
        if (slice_is(key, "logprobs"))
            take_logprobs(s, answer);
        else if (wants_vector && slice_is(key, "embedding") && scan_peek(s) == '"' &&
                 scan_string(s, &text))
            take_base64(text, answer);
        else
            take_numbers(s, answer, is_embedding);
    }
}

/* The end events of Responses repeat the log-probabilities, and have no choice. */
static void take_event(const struct api *api, struct slice data, struct check_answer *answer,
                       struct buffer *escaped)
{
    struct scanner s = scan_start(data);
    struct event event = empty_event;

    if (api->generates && !api->read_event(data, &event))
        return;
    buffer_add_slice(escaped, event.reasoning);
    event_add_answer(&event, escaped);
    if (!api->generates || event.has_choice || event.has_answer || event.has_reasoning)
        take_numbers(&s, answer, !api->generates);
}

void answer_read(struct check_answer *answer, const struct reply *reply)
{
    struct slice body = buffer_slice(&reply->whole_body);
    struct sse_parser events = {0};
    struct buffer escaped = {0};
    struct sse_event event;

    *answer = (struct check_answer){!reply->outcome.failure, outcome_hit_limit(&reply->outcome)};
    if (!answer->was_given)
        return;
    if (reply->form != FORM_EVENTS)
        take_event(reply->api, body, answer, &escaped);
    while (reply->form == FORM_EVENTS && sse_next(&events, &body, &event) == SSE_EVENT)
        take_event(reply->api, event.data, answer, &escaped);
    copy_text(buffer_slice(&escaped), answer->text, sizeof answer->text);
    buffer_free(&escaped);
    sse_free(&events);
}
