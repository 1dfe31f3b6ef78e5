#include "wire/request.h"

#include "base/json.h"

static void add_message(struct buffer *out, const char *role, struct slice text)
{
    buffer_printf(out, "{\"role\":\"%s\",\"content\":\"", role);
    json_add_escaped(out, text);
    buffer_add_text(out, "\"}");
}

static void write_body(struct buffer *body, const struct dialect *dialect,
                       const struct question *question)
{
    json_write(body, dialect->fields, 0);
    body->length--; /* reopens the object, which is never empty */
    buffer_printf(body, ",\"%s\":%lld,%s", dialect->cap_field, (long long)question->max_tokens,
                  dialect->chat ? "\"messages\":[" : "\"prompt\":\"");
    if (question->history.length)
        buffer_add_slice(body, question->history);
    if (dialect->chat)
        add_message(body, "user", question->prompt);
    else
        json_add_escaped(body, question->prompt);
    buffer_add_text(body, dialect->chat ? "]}" : "\"}");
}

void request_write(struct buffer *out, const struct client *client, const struct dialect *dialect,
                   const struct question *question)
{
    struct buffer body = {0};

    write_body(&body, dialect, question);
    buffer_clear(out);
    buffer_printf(out,
                  "POST %s%s/completions%s HTTP/1.1\r\n%sX-Request-Id: %s\r\n"
                  "Content-Length: %zu\r\n\r\n",
                  dialect->prefix, dialect->chat ? "/chat" : "", client->url.query,
                  client->headers.data, question->id, body.length);
    buffer_add_slice(out, buffer_slice(&body));
    buffer_free(&body);
}

void request_prepare(struct lane *lane, const struct dialect *dialect,
                     const struct question *question)
{
    request_write(&lane->request, lane->client, dialect, question);
    reply_expect(&lane->reply, question->max_tokens);
}

void request_add_turn(struct buffer *history, const struct dialect *dialect, struct slice prompt,
                      struct slice answer)
{
    if (dialect->chat) {
        add_message(history, "user", prompt);
        buffer_add_char(history, ',');
        add_message(history, "assistant", answer);
        buffer_add_char(history, ',');
    } else {
        json_add_escaped(history, prompt);
        json_add_escaped(history, answer);
        json_add_escaped(history, slice_of("\n\n"));
    }
}

static struct lane *first_lane(struct client *client)
{
    client_poll(client); /* notices a connection that has closed meanwhile */
    return client_lane(client, 0);
}

static const struct reply *exchange(struct lane *lane, struct error *error)
{
    lane_send(lane);
    return client_wait(lane->client, error) ? &lane->reply : NULL;
}

const struct reply *request_generate(struct client *client, const struct dialect *dialect,
                                     const struct question *question, struct error *error)
{
    struct lane *lane = first_lane(client);

    request_prepare(lane, dialect, question);
    return exchange(lane, error);
}

static const struct reply *exchange_document(struct lane *lane, nanos timeout, struct error *error)
{
    struct client_settings *settings = &lane->client->settings;
    nanos usual = settings->first_output_timeout;

    reply_expect(&lane->reply, 0);
    settings->first_output_timeout = usual ? earlier(timeout, usual) : timeout;
    const struct reply *reply = exchange(lane, error);
    settings->first_output_timeout = usual;
    return reply;
}

const struct reply *request_get(struct client *client, const char *path, nanos timeout,
                                struct error *error)
{
    struct lane *lane = first_lane(client);

    buffer_clear(&lane->request);
    buffer_printf(&lane->request, "GET %s%s HTTP/1.1\r\n%s\r\n", *path ? path : "/",
                  client->url.query, client->headers.data);
    return exchange_document(lane, timeout, error);
}

const struct reply *request_post(struct client *client, const char *path, const json_t *body,
                                 nanos timeout, struct error *error)
{
    struct lane *lane = first_lane(client);
    struct buffer text = {0};

    json_write(&text, body, 0);
    buffer_clear(&lane->request);
    buffer_printf(&lane->request,
                  "POST %s%s HTTP/1.1\r\n%sX-Request-Id: unmeasured\r\nContent-Length: %zu\r\n\r\n",
                  path, client->url.query, client->headers.data, text.length);
    buffer_add_slice(&lane->request, buffer_slice(&text));
    buffer_free(&text);
    return exchange_document(lane, timeout, error);
}
