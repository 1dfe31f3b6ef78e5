/* Turns the bytes of one reply, with their arrival times, into its outcome. No I/O and no clock. */
#pragma once

#include "base/clock.h"
#include "base/memory.h"
#include "wire/http.h"
#include "wire/sse.h"
#include "wire/stencil.h"

enum failure {
    FAILURE_NONE,
    FAILURE_HTTP,
    FAILURE_RATE_LIMITED,
    FAILURE_STREAM_ERROR,
    FAILURE_CUT,
    FAILURE_TIMEOUT,
    FAILURE_CONNECT,
    FAILURE_PROTOCOL,
};

/* NULL for FAILURE_NONE. */
const char *failure_name(enum failure failure);

/* What is kept of a reply. An instant of 0 means that it never happened. */
struct outcome {
    enum failure failure;
    char *message; /* owned; set when it failed */
    int http_status;
    char finish_reason[24];
    struct usage usage;
    uint32_t outputs; /* events with text, reasoning or a tool call */
    bool called_tool;
    nanos first_output, first_answer, last_output;
    nanos finished; /* the event with the finish reason */
};

/* The server's count, or else the number of output events. */
int64_t outcome_tokens(const struct outcome *outcome);
bool outcome_tokens_estimated(const struct outcome *outcome);

enum reply_form { FORM_UNKNOWN, FORM_EVENTS, FORM_WHOLE };

/* All zeros is ready for reply_expect. */
struct reply {
    struct outcome outcome;
    ARRAY(uint32_t) gaps; /* microseconds between output events */
    struct buffer body;   /* of a document, an error or a reply that was not streamed */
    struct buffer answer; /* JSON-escaped; only after reply_keep_answer */
    struct buffer location;
    char server[32]; /* the Server header */

    bool started;        /* a byte has come */
    bool said_done;      /* [DONE] has come; only framing may follow */
    bool over;           /* the outcome is final */
    bool reusable;       /* the connection can carry another request */
    bool ends_in_output; /* nothing has followed the last output, so the last arrival was its own */
    nanos progressed;    /* the last output, rise of the token count, finish reason or [DONE] */

    /* private */
    int64_t max_tokens, events;
    bool declared_events, any_event, ends_in_silence, keeps_answer;
    enum reply_form form;
    struct http_parser http;
    struct sse_parser sse;
    struct stencil stencil;
};

/* Readies for a generation of up to `max_tokens`, or with 0 for a document. All the memory that
 * a well-behaved stream needs is taken here. */
void reply_expect(struct reply *reply, int64_t max_tokens);
void reply_keep_answer(struct reply *reply); /* after reply_expect */
void reply_free(struct reply *reply);

void reply_feed(struct reply *reply, struct slice bytes, nanos arrival);

/* The connection ended; `cause` is NULL for an orderly close. */
void reply_closed(struct reply *reply, const char *cause, nanos arrival);

/* The client stops waiting. A stream that has had its finish reason still succeeds. */
void reply_abandon(struct reply *reply, enum failure failure, const char *format, ...)
    PRINTF_LIKE(3);
