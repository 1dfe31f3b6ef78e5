#include "window/steady.h"

#include <math.h>

/* The last reply runs past the schedule's end, so this much fits the limit at any reply length. */
#define SAFE_LENGTH_S (STEADY_LIMIT_S * (STEADY_LIMIT_REPLIES - 1.0) / STEADY_LIMIT_REPLIES)
#define LEAST_EXTENSION 1.25 /* each part is scaled to the exact rate, so a short one is even */

enum {
    EARLY_CONVERSATIONS = 10,
    /* A queue of Q forgets its start in about 8 Q^2 arrivals, and we wait five times that. */
    ARRIVALS_A_QUEUE_SQUARED = 40,
    /* At a high rate mere jitter looks like a queue. An overload of 1% never gets this far. */
    LONGEST_IN_WAITS = 200,
};

void reply_times_note(struct reply_times *times, const struct exchange *exchange)
{
    const struct outcome *outcome = &exchange->outcome;
    double decode = to_seconds(outcome->last_output - outcome->first_output);
    double wait = to_seconds(outcome->first_output - exchange->due);
    bool is_early = exchange->conversation < EARLY_CONVERSATIONS;
    struct reply_times own = {1, 1, decode, wait, wait, is_early, is_early ? decode : 0};

    reply_times_add(times, outcome->failure || !outcome->outputs ? &(struct reply_times){1} : &own);
}

void reply_times_add(struct reply_times *sum, const struct reply_times *part)
{
    if (part->answered > 0 && (sum->answered == 0 || part->least_wait < sum->least_wait))
        sum->least_wait = part->least_wait;
    sum->ended += part->ended;
    sum->answered += part->answered;
    sum->decode += part->decode;
    sum->wait += part->wait;
    sum->early += part->early;
    sum->early_decode += part->early_decode;
}

static double conversation_s(const struct steady_load *load, double reply_s)
{
    return load->turns * reply_s + (load->turns - 1) * load->think_s;
}

double steady_reply_s(const struct steady_load *load, const struct reply_times *times)
{
    return times->answered > 0
               ? conversation_s(load, times->least_wait + times->decode / times->answered)
               : NAN;
}

static double queue_s(const struct reply_times *times)
{
    return times->answered > 0 ? times->wait / times->answered - times->least_wait : 0;
}

/* Replies on a server that is falling behind grow without end, so only the early ones can raise
 * the limit. A queue that has grown all along is twice its mean by now. */
static double limit_s(const struct steady_load *load, const struct reply_times *times)
{
    double reply = steady_reply_s(load, times);
    double early =
        times->early > 0
            ? conversation_s(load, times->least_wait + times->early_decode / times->early)
            : 0;

    if (isnan(reply))
        return fmax(load->min_window_s, SAFE_LENGTH_S);
    return fmax(load->min_window_s, fmax(STEADY_LIMIT_S - reply - 2 * queue_s(times),
                                         (STEADY_LIMIT_REPLIES - 1) * early));
}

static double wanted_s(const struct steady_load *load, const struct reply_times *times)
{
    const struct steady_goal *goal = &load->goal;
    double queue = queue_s(times), reply = steady_reply_s(load, times);
    double wanted = fmax(load->min_window_s, goal->least_s);

    /* A user's turn comes round after the wait too. Users who are in step end their replies
     * together, and a limit just there would let only a few begin a last, nearly empty wave. */
    if (load->rate == 0)
        return fmax(wanted, (ceil(goal->replies) - 0.5) * (reply + load->turns * queue));
    if (goal->awaits_queue)
        wanted = fmax(wanted, fmin(LONGEST_IN_WAITS * queue, ARRIVALS_A_QUEUE_SQUARED * load->rate *
                                                                 load->turns * queue * queue));
    return fmax(wanted, fmax(goal->replies * reply, goal->arrivals / load->turns / load->rate));
}

double steady_length_s(const struct steady_load *load, const struct reply_times *times)
{
    return load->goal.replies > 0 ? fmin(wanted_s(load, times), limit_s(load, times))
                                  : load->min_window_s;
}

double steady_guess_s(const struct steady_load *load, double reply_s)
{
    struct reply_times times = {1, 1, reply_s, 0, 0, 1, reply_s};

    return steady_length_s(load, isnan(reply_s) ? &(struct reply_times){0} : &times);
}

uint64_t steady_arrivals(const struct steady_load *load, const struct reply_times *times,
                         uint64_t planned)
{
    double have = (double)planned, wanted = ceil(load->rate * wanted_s(load, times) - 1e-6);
    double most = fmax(floor(load->rate * limit_s(load, times) + 1e-6),
                       ceil(load->rate * load->min_window_s - 1e-6));

    /* With two, the second can wait to hear how long the first was. */
    if (!planned)
        return (uint64_t)fmax(fmin(wanted, most), load->rate * STEADY_LIMIT_S < 2 ? 1 : 2);
    if (planned > 1 && times->ended == 0) /* the first reply is longer than all that was planned */
        return 2 * planned;
    if (times->answered == 0) /* slow replies may follow the quick refusals */
        wanted = 2 * have;
    return wanted <= have ? planned
                          : (uint64_t)fmax(have, fmin(most, fmax(wanted, LEAST_EXTENSION * have)));
}
