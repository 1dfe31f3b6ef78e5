#include "run/judge.h"

#include "base/stats.h"
#include "base/text.h"
#include "results/verdict.h"

#include <math.h>
#include <stdlib.h>

#define SAME_PIECE (100 * MICROSECOND) /* no engine makes a stream's tokens this fast */
#define TOLERANCE 0.01
#define LONG_TAIL 0.05
/* Less lateness than this, for each request, is any machine's scheduler. */
#define LEAST_DOUBT (2 * MILLISECOND)

enum { LONG_STREAM = 8, MOST_TOKENS_AN_EVENT = 32, SATURATED_CPU_PCT = 95 };
enum { LEAST_FOR_PERCENTILES = 100 }; /* with fewer, the 99th is one request's delay */

static bool is_refusal(const struct outcome *outcome)
{
    return outcome->http_status == 400 || outcome->http_status == 413 ||
           outcome->http_status == 422;
}

static void judge_errors(json_t *cell, const struct window *window, const struct slo *slo)
{
    size_t count = window->exchanges.count, failed = 0, refused = 0, timed_out = 0;
    const struct outcome *first = NULL, *fault = NULL;

    for (size_t i = 0; i < count; i++) {
        const struct outcome *outcome = &window_exchange(window, i)->outcome;

        if (!outcome->failure ||
            (window_was_overloaded(window) && outcome->failure == FAILURE_TIMEOUT))
            continue;
        first = first ? first : outcome;
        fault = fault || slo_excuses(slo, outcome) ? fault : outcome;
        failed++;
        refused += is_refusal(outcome);
        timed_out += outcome->failure == FAILURE_TIMEOUT;
    }
    if (first && !fault)
        verdict_warn(cell, FLAG_ERRORS, "%zu of %zu request%s failed, and count as misses (%s): %s",
                     failed, count, plural((long long)count), failure_name(first->failure),
                     first->message);
    if (!fault)
        return;
    json_put_text(cell, "status",
                  refused == count      ? "refused"
                  : timed_out == failed ? "timeout"
                                        : "failed");
    verdict_raise(cell, FLAG_ERRORS, "%zu of %zu request%s failed (%s): %s", failed, count,
                  plural((long long)count), failure_name(fault->failure), fault->message);
}

static void judge_lengths(json_t *cell, const struct window *window, bool forced)
{
    long long wrong = 0, estimated = 0, good = 0;
    const struct exchange *example = NULL;

    for (size_t i = 0; i < window->exchanges.count; i++) {
        const struct outcome *outcome = &window_exchange(window, i)->outcome;
        int64_t asked = window_exchange(window, i)->output_tokens;
        bool guessed = outcome_tokens_estimated(outcome);

        if (outcome->failure)
            continue;
        good++;
        estimated += guessed;
        /* Events are not tokens, so without a count the finish reason has to tell. */
        if (guessed
                ? outcome->outputs *
                          (strcmp(outcome->finish_reason, "length") ? 1LL : MOST_TOKENS_AN_EVENT) <
                      asked
                : outcome_tokens(outcome) != asked) {
            wrong++;
            example = example ? example : window_exchange(window, i);
        }
    }
    if (forced && example)
        verdict_raise(cell, FLAG_SHORT_OUTPUT,
                      "%lld of %lld replies missed the forced length, such as %lld of %lld tokens "
                      "with finish reason \"%s\"",
                      wrong, good, (long long)outcome_tokens(&example->outcome),
                      (long long)example->output_tokens, example->outcome.finish_reason);
    else if (good && !json_get_integer(cell, "generated_tokens"))
        verdict_raise(cell, FLAG_SHORT_OUTPUT, "every reply was empty");
    if (estimated)
        verdict_raise(cell, FLAG_TOKENS_ESTIMATED,
                      "%lld of %lld replies had no usage, so their events were counted as tokens",
                      estimated, good);
}

/* Speculation sends bursts too, but its first token comes from the prefill, alone. */
static bool was_held_back(const struct window *window, const struct exchange *exchange)
{
    const struct outcome *outcome = &exchange->outcome;
    const uint32_t *gaps = window_gaps(window, exchange);
    nanos span = outcome->last_output - outcome->first_output;
    size_t pieces = 1, in_first_piece = 1, in_piece = 1, in_largest_piece = 1;

    if (outcome->outputs < LONG_STREAM) /* many tokens in a few events, or not streamed at all */
        return span < SAME_PIECE;
    for (size_t i = 0; i < exchange->gap_count; i++) {
        bool apart = gaps[i] > SAME_PIECE / MICROSECOND;

        pieces += apart;
        in_first_piece += pieces == 1;
        in_piece = apart ? 1 : in_piece + 1;
        in_largest_piece = in_piece > in_largest_piece ? in_piece : in_largest_piece;
    }
    if (in_largest_piece >= 2 * LONG_STREAM && in_largest_piece * 5 > (size_t)outcome->outputs * 4)
        return true;
    if (in_first_piece >= LONG_STREAM && pieces * LONG_STREAM <= outcome->outputs)
        return true;
    /* A proxy that lets go of its store an event at a time. */
    return span < 2 * SAME_PIECE * (nanos)exchange->gap_count &&
           span * 10 < outcome->last_output - exchange->sent;
}

static void judge_buffering(json_t *cell, const struct window *window)
{
    size_t long_streams = 0, held = 0;

    for (size_t i = 0; i < window->exchanges.count; i++) {
        const struct exchange *exchange = window_exchange(window, i);
        const struct outcome *outcome = &exchange->outcome;

        if (outcome->failure || !outcome->outputs ||
            (outcome->outputs < LONG_STREAM && outcome_tokens(outcome) < LONG_STREAM))
            continue;
        long_streams++;
        held += was_held_back(window, exchange);
    }
    if (held * 2 > long_streams)
        verdict_raise(cell, FLAG_BUFFERED,
                      "%zu of %zu streams arrived in one piece or a few large ones, as through a "
                      "buffering proxy",
                      held, long_streams);
}

/* The server counted tokens that no event showed, and went on for a while after the last output. */
static void judge_tail(json_t *cell, const struct window *window)
{
    nanos tail = 0, e2e = 0;

    for (size_t i = 0; i < window->exchanges.count; i++) {
        const struct outcome *outcome = &window_exchange(window, i)->outcome;

        if (outcome->failure)
            continue;
        e2e += outcome->last_output - window_exchange(window, i)->sent;
        if (outcome_tokens(outcome) >
            outcome->outputs + 1) /* the end token is counted, never sent */
            tail += later(0, outcome->finished - outcome->last_output);
    }
    if ((double)tail > LONG_TAIL * (double)e2e)
        verdict_raise(cell, FLAG_SILENT_TAIL,
                      "the finish reason came %.0f%% later than the last output",
                      100 * (double)tail / (double)e2e);
}

/* A few late reads move no mean, yet they can be all of the highest TTFTs. */
static void judge_percentiles(json_t *cell, const struct window *window)
{
    static const struct {
        const char *field;
        double share;
    } points[] = {{"ttft_p90_ms", 0.9}, {"ttft_p99_ms", 0.99}};
    numbers least = {0};

    for (size_t i = 0; i < window->exchanges.count; i++) {
        const struct exchange *exchange = window_exchange(window, i);

        if (!exchange->outcome.failure && exchange->outcome.outputs)
            ARRAY_PUSH(least, to_milliseconds(exchange->outcome.first_output - exchange->sent -
                                              exchange->doubt_first));
    }
    stats_sort(least.items, least.count);
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        double shown = json_get_number(cell, points[i].field);
        double doubt = shown - stats_quantile(least.items, least.count, points[i].share);

        if (doubt > fmax(to_milliseconds(LEAST_DOUBT), TOLERANCE * shown))
            verdict_raise(cell, FLAG_READ_LATE,
                          "the client read late, so %s may be up to %.1f ms too long",
                          points[i].field, doubt);
    }
    free(least.items);
}

static void judge_client(json_t *cell, const struct window *window)
{
    nanos ttft = 0, e2e = 0, doubt_first = 0, doubt_later = 0, count = 0, given_up = 0;
    nanos read_late = 0, worst_doubt = 0;

    for (size_t i = 0; i < window->exchanges.count; i++) {
        const struct exchange *exchange = window_exchange(window, i);

        if (exchange->outcome.failure == FAILURE_TIMEOUT && exchange->sent)
            given_up += exchange->ended - exchange->sent;
        if (exchange->outcome.failure || !exchange->outcome.outputs)
            continue;
        count++;
        ttft += exchange->outcome.first_output - exchange->sent;
        e2e += exchange->outcome.last_output - exchange->sent;
        doubt_first += exchange->doubt_first;
        doubt_later += exchange->doubt_later;
        read_late += exchange->read_late;
        worst_doubt = later(worst_doubt, exchange->doubt_first);
    }
    if (!count)
        return;

    double cpu_pct = json_get_number(cell, "client_cpu_pct");
    if ((double)window->clock_stepped > TOLERANCE * (double)ttft / (double)count)
        verdict_raise(cell, FLAG_CLIENT_BOUND,
                      "the system clock stepped by %.1f ms during the window",
                      to_milliseconds(window->clock_stepped));
    else if ((double)window->clock_doubt > TOLERANCE * (double)(window->end - window->start))
        verdict_raise(cell, FLAG_CLIENT_BOUND, "the clocks of the ranks agree only within %.1f ms",
                      to_milliseconds(window->clock_doubt));
    else if (cpu_pct > SATURATED_CPU_PCT && window->elapsed > SECOND / 2)
        verdict_raise(cell, FLAG_CLIENT_BOUND, "the client used %.0f%% of a core", cpu_pct);
    else if ((double)window->held_up > TOLERANCE * (double)(window->end - window->start))
        verdict_raise(cell, FLAG_CLIENT_BOUND, "the client sent late, by %.0f ms in all",
                      to_milliseconds(window->held_up));
    else if ((double)window->sent_late > TOLERANCE * (double)(e2e + given_up))
        verdict_raise(cell, FLAG_CLIENT_BOUND, "the client sent late, by %.1f ms a request",
                      to_milliseconds(window->sent_late / (nanos)window->exchanges.count));
    else if (doubt_first > later(LEAST_DOUBT * count, TIMEKEEPER_LONG_ABSENCE) &&
             (double)doubt_first > TOLERANCE * (double)ttft)
        verdict_raise(cell, FLAG_CLIENT_BOUND,
                      "the client read late, so TTFT may be up to %.1f ms too long",
                      to_milliseconds(doubt_first / count));
    else if ((double)doubt_later > TOLERANCE * (double)e2e)
        verdict_raise(cell, FLAG_CLIENT_BOUND,
                      "the client stopped reading for %.0f%% of the streams' time",
                      100 * (double)doubt_later / (double)e2e);
    else if (read_late)
        verdict_raise(cell, FLAG_READ_LATE,
                      "the client was paused, so %lld of %lld TTFTs may be up to %.0f ms too long",
                      (long long)read_late, (long long)count, to_milliseconds(worst_doubt));
    else if (count >= LEAST_FOR_PERCENTILES && worst_doubt > LEAST_DOUBT)
        judge_percentiles(cell, window);
}

void judge_window(json_t *cell, const struct window *window, bool forced, const struct slo *slo)
{
    judge_errors(cell, window, slo);
    judge_lengths(cell, window, forced);
    judge_buffering(cell, window);
    judge_tail(cell, window);
    judge_client(cell, window);
    if (json_get_number(cell, "ttft_max_ms") > 1e3 * BATCH_ONLY_S)
        verdict_raise(cell, FLAG_BATCH_ONLY, "a first token took %.0f s",
                      json_get_number(cell, "ttft_max_ms") / 1e3);
}
