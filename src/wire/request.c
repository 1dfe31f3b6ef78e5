#include "wire/request.h"

#include "base/json.h"

static void write_body(struct buffer *body, const struct dialect *dialect,
                       const struct question *question)
{
    json_write(body, dialect->fields, 0);
    body->length--; /* reopens the object, which is never empty */
    buffer_printf(body, ",\"%s\":%lld,%s", dialect->cap_field, (long long)question->max_tokens,
                  dialect->chat ? "\"messages\":[{\"role\":\"user\",\"content\":\""
                                : "\"prompt\":\"");
    json_add_escaped(body, slice_of(question->mark));
    json_add_escaped(body, question->prompt);
    buffer_add_text(body, dialect->chat ? "\"}]}" : "\"}");
}

void request_prepare(struct lane *lane, const struct dialect *dialect,
                     const struct question *question)
{
    const struct client *client = lane->client;
    struct buffer body = {0};

    write_body(&body, dialect, question);
    buffer_clear(&lane->request);
    buffer_printf(&lane->request,
                  "POST %s%s/completions%s HTTP/1.1\r\n%sX-Request-Id: %s\r\n"
                  "Content-Length: %zu\r\n\r\n",
                  dialect->prefix, dialect->chat ? "/chat" : "", client->url.query,
                  client->headers.data, question->id, body.length);
    buffer_add_slice(&lane->request, buffer_slice(&body));
    buffer_free(&body);
    reply_expect(&lane->reply, question->max_tokens);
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

const struct reply *request_get(struct client *client, const char *path, nanos timeout,
                                struct error *error)
{
    struct lane *lane = first_lane(client);
    nanos usual = client->settings.first_output_timeout;

    buffer_clear(&lane->request);
    buffer_printf(&lane->request, "GET %s%s HTTP/1.1\r\n%s\r\n", *path ? path : "/",
                  client->url.query, client->headers.data);
    reply_expect(&lane->reply, 0);
    client->settings.first_output_timeout = usual ? earlier(timeout, usual) : timeout;
    const struct reply *reply = exchange(lane, error);
    client->settings.first_output_timeout = usual;
    return reply;
}
