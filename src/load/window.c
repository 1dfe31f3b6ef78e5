#include "load/window.h"

#include "base/scan.h"

#include <stdlib.h>

struct exchange exchange_of(const struct asking *asking)
{
    struct exchange exchange = {
        .prompt_id = asking->prompt_id,
        .batch = -1,
        .input_tokens = asking->input_tokens,
        .output_tokens = asking->question.max_tokens,
        .least_tokens = asking->least_tokens,
        .shared_tokens = asking->shared_tokens,
    };

    memcpy(exchange.id, asking->id, sizeof exchange.id);
    return exchange;
}

void window_collect(struct window *window, struct exchange *exchange, struct lane *lane)
{
    struct reply *reply = &lane->reply;
    struct buffer answer = {0};

    exchange->outcome = reply->outcome;
    reply->outcome.message = NULL;
    if (reply->answer.length) {
        scan_unescape(buffer_slice(&reply->answer), &answer);
        for (char *zero; (zero = memchr(answer.data, 0, answer.length));)
            *zero = ' '; /* it would end the text */
        exchange->answer = buffer_take(&answer);
    }
    exchange->sent = lane->sent;
    exchange->ended = lane->sent ? lane->last_read : 0;
    exchange->doubt_first = lane->doubt_first;
    exchange->doubt_later = lane->doubt_later;
    exchange->reused = lane->reused;
    exchange->resent = lane->resent;
    exchange->stamped = lane->stamped;
    exchange->first_gap = window->gaps.count;
    exchange->gap_count = reply->gaps.count;
    ARRAY_RESERVE(window->gaps, window->gaps.count + reply->gaps.count);
    memcpy(window->gaps.items + window->gaps.count, reply->gaps.items,
           reply->gaps.count * sizeof *reply->gaps.items);
    window->gaps.count += reply->gaps.count;
    window->end = later(window->end, exchange->outcome.last_output);
}

void window_free(struct window *window)
{
    for (size_t i = 0; i < window->exchanges.count; i++) {
        free(window->exchanges.items[i].outcome.message);
        free(window->exchanges.items[i].answer);
    }
    free(window->exchanges.items);
    free(window->gaps.items);
    *window = (struct window){0};
}
