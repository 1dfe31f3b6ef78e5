#include "wire/event.h"

#include "base/scan.h"

/* Whether a value holds anything: servers send "", [], {} and null for nothing. */
static bool holds_anything(const struct scanner *s, struct slice value)
{
    if (s->failed || value.length < 3 || !strchr("\"[{", value.data[0]))
        return false;
    return value.data[0] == '"' ||
           slice_trim((struct slice){value.data + 1, value.length - 2}).length;
}

static void keep_if_string(struct slice value, struct slice *text)
{
    if (value.data[0] == '"')
        *text = (struct slice){value.data + 1, value.length - 2};
}

static void read_answer(struct scanner *s, struct event *event, bool is_tool_call)
{
    struct slice value = scan_skip(s);

    if (!holds_anything(s, value))
        return;
    event->has_answer = true;
    if (is_tool_call)
        event->tool_calls = value;
    else
        keep_if_string(value, &event->text);
}

static void read_reasoning(struct scanner *s, struct event *event)
{
    struct slice value = scan_skip(s);

    if (!holds_anything(s, value))
        return;
    event->has_reasoning = true;
    keep_if_string(value, &event->reasoning);
}

static void read_delta(struct scanner *s, struct event *event)
{
    struct slice key;

    for (bool open = scan_object(s); open && scan_member(s, &key);) {
        if (slice_is(key, "content") || slice_is(key, "refusal"))
            read_answer(s, event, false);
        else if (slice_is(key, "tool_calls") || slice_is(key, "function_call"))
            read_answer(s, event, true);
        else if (slice_is(key, "reasoning") || slice_is(key, "reasoning_content"))
            read_reasoning(s, event);
        else
            scan_skip(s);
    }
}

static void read_choice(struct scanner *s, struct event *event)
{
    struct slice key;

    for (bool open = scan_object(s); open && scan_member(s, &key);) {
        event->has_choice = true;
        if (slice_is(key, "text"))
            read_answer(s, event, false);
        else if (slice_is(key, "delta") || slice_is(key, "message"))
            read_delta(s, event);
        else if (slice_is(key, "finish_reason"))
            scan_string(s, &event->finish_reason);
        else
            scan_skip(s);
    }
}

static void read_inner_count(struct scanner *s, const char *name, int64_t *count)
{
    struct slice key;

    for (bool open = scan_object(s); open && scan_member(s, &key);) {
        if (slice_is(key, name))
            scan_count(s, count);
        else
            scan_skip(s);
    }
}

static void read_usage(struct scanner *s, struct usage *usage)
{
    struct slice key;

    for (bool open = scan_object(s); open && scan_member(s, &key);) {
        if (slice_is(key, "prompt_tokens"))
            scan_count(s, &usage->prompt);
        else if (slice_is(key, "completion_tokens"))
            scan_count(s, &usage->generated);
        else if (slice_is(key, "prompt_tokens_details"))
            read_inner_count(s, "cached_tokens", &usage->cached);
        else if (slice_is(key, "completion_tokens_details"))
            read_inner_count(s, "reasoning_tokens", &usage->reasoning);
        else
            scan_skip(s);
    }
}

/* llama.cpp's, which leave the drafts out when there were none. */
static void read_timings(struct scanner *s, struct usage *usage)
{
    struct slice key;

    for (bool open = scan_object(s); open && scan_member(s, &key);) {
        if (slice_is(key, "cache_n"))
            scan_count(s, &usage->cached);
        else if (slice_is(key, "draft_n"))
            scan_count(s, &usage->drafted);
        else if (slice_is(key, "draft_n_accepted"))
            scan_count(s, &usage->accepted);
        else
            scan_skip(s);
        if (slice_is(key, "predicted_n") && usage->drafted < 0 && usage->accepted < 0)
            usage->drafted = usage->accepted = 0;
    }
}

/* "text", or {"message": "text"}. False for null and its kin. */
static bool read_message(struct scanner *s, struct slice *message)
{
    struct scanner inner = *s;
    struct slice key;

    if (!holds_anything(s, scan_skip(s)))
        return false;
    if (scan_peek(&inner) == '"')
        return scan_string(&inner, message);
    for (bool open = scan_object(&inner); open && scan_member(&inner, &key);) {
        if (slice_is(key, "message"))
            scan_string(&inner, message);
        else
            scan_skip(&inner);
    }
    return true;
}

bool event_parse(struct slice json, struct event *event)
{
    struct scanner s = scan_start(json);
    struct slice key, kind;

    *event = (struct event){.usage = NO_USAGE};
    if (!scan_object(&s))
        return false;
    while (scan_member(&s, &key)) {
        if (slice_is(key, "choices")) {
            for (bool open = scan_array(&s); open && scan_element(&s);)
                read_choice(&s, event);
        } else if (slice_is(key, "usage")) {
            read_usage(&s, &event->usage);
        } else if (slice_is(key, "timings")) {
            read_timings(&s, &event->usage);
        } else if (slice_is(key, "error")) {
            event->is_error |= read_message(&s, &event->message);
        } else if (slice_is(key, "message") || slice_is(key, "detail")) {
            read_message(&s, &event->message);
        } else if (slice_is(key, "object")) {
            event->is_error |= scan_string(&s, &kind) && slice_is(kind, "error");
        } else {
            scan_skip(&s);
        }
    }
    return scan_finished(&s);
}

/* A list of calls, a call, or its function. The scanner limits the depth. */
static void add_call(struct scanner *s, struct buffer *out)
{
    struct slice key, text;

    if (scan_peek(s) == '[') {
        for (bool open = scan_array(s); open && scan_element(s);)
            add_call(s, out);
        return;
    }
    for (bool open = scan_object(s); open && scan_member(s, &key);) {
        if (slice_is(key, "function"))
            add_call(s, out);
        else if (!slice_is(key, "name") && !slice_is(key, "arguments"))
            scan_skip(s);
        else if (scan_string(s, &text))
            buffer_add_slice(out, text);
    }
}

void event_add_answer(const struct event *event, struct buffer *out)
{
    if (event->text.length)
        buffer_add_slice(out, event->text);
    if (event->tool_calls.length) {
        struct scanner s = scan_start(event->tool_calls);
        add_call(&s, out);
    }
}

void event_explain(struct slice body, struct buffer *out)
{
    struct event event;

    if (event_parse(body, &event) && event.message.length)
        scan_unescape(event.message, out);
    else
        buffer_add_slice(out, slice_trim(body));
}
