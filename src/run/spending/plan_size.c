#include "run/spending/plan_size.h"

#include "run/cell_load.h"
#include "run/prediction/prediction.h"

#include <math.h>

#define USUAL_BATCH_S 0.2 /* for a request that generates nothing */

enum {
    MARK_TOKENS = 6,
    USUAL_TOKENS_A_SECOND = 50,
    MOST_PROMPTS_LOOKED_AT = 64,
    USUAL_TOKENS_AN_IMAGE = 1000
};

struct tokens_used {
    double prompt, output;
    double images; /* whose tokens only the server knows */
};

static struct tokens_used mean_of_prompts(const struct prompts *prompts, uint64_t first)
{
    double count = fmin((double)prompts->list.count, MOST_PROMPTS_LOOKED_AT);
    struct tokens_used mean = {0};

    for (size_t i = 0; (double)i < count; i++) {
        const struct prompt *prompt = &prompts->list.items[(first + i) % prompts->list.count];
        int64_t reply = prompt->output_tokens ? prompt->output_tokens
                                              : token_estimate(buffer_slice(&prompt->reply));

        mean.prompt += (double)token_estimate(buffer_slice(&prompt->text)) / count;
        mean.output += (double)reply / count;
    }
    return mean;
}

/* Of a log's first lines. Its limits stand for the lengths of its replies. */
static struct tokens_used mean_of_log(const struct request_log *log, size_t count)
{
    struct tokens_used mean = {0};

    for (size_t i = 0; i < count; i++) {
        const struct logged_request *request = &log->requests.items[i];

        mean.prompt += (double)token_estimate(buffer_slice(&request->body)) / (double)count;
        mean.output += (double)request->max_tokens / (double)count;
    }
    return mean;
}

/* A turn of a conversation sends all the earlier ones again. */
static struct tokens_used mean_of_class(const struct planned_cell *cell,
                                        const struct input_files *inputs)
{
    const struct settings *is = &cell->phase->is;
    struct tokens_used mean = mean_of_prompts(&inputs->prompts, cell->first_prompt);

    if (is->sessions) {
        struct agent_totals totals = agent_traces_totals(&inputs->sessions);
        double steps = (double)inputs->sessions.steps.count;

        return (struct tokens_used){totals.input_tokens / steps, totals.output_tokens / steps};
    }
    if (is->replay)
        return mean_of_log(&inputs->log, (size_t)earlier((int64_t)inputs->log.requests.count,
                                                         MOST_PROMPTS_LOOKED_AT));
    mean.prompt = cell->input_tokens ? (double)cell->input_tokens
                                     : mean.prompt + (double)is->shared_prefix_tokens +
                                           MARK_TOKENS * is->fresh_prompts;
    mean.output = is->file_lengths ? mean.output : (double)cell->output_tokens;
    mean.prompt += (mean.prompt + mean.output) * (double)(is->turns - 1) / 2;
    mean.prompt = (mean.prompt + (double)is->query_tokens) * (double)later(1, cell->batch_size);
    mean.images = (double)is->images;
    return mean;
}

static struct tokens_used mean_request(const struct planned_cell *cell,
                                       const struct input_files *inputs)
{
    struct tokens_used mean = {0};

    for (size_t i = 0; i < plan_cell_count_classes(cell); i++) {
        struct planned_cell own = plan_cell_of_class(cell, i);
        struct tokens_used each = mean_of_class(&own, input_files_of_class(inputs, i));

        mean.prompt += plan_cell_share(cell, i) * each.prompt;
        mean.output += plan_cell_share(cell, i) * each.output;
        mean.images += plan_cell_share(cell, i) * each.images;
    }
    return mean;
}

static struct tokens_used of_timed_log(const struct planned_cell *cell,
                                       const struct request_log *log)
{
    const struct settings *is = &cell->phase->is;
    size_t requests = (size_t)plan_cell_requests(cell), count = 1;

    while (count < log->requests.count && (!requests || count < requests) &&
           !(to_seconds(log->requests.items[count].offset) / is->trace_speed >= is->duration_s))
        count++;

    struct tokens_used mean = mean_of_log(log, count);
    return (struct tokens_used){mean.prompt * (double)count, mean.output * (double)count};
}

static struct tokens_used of_trace(const struct planned_cell *cell,
                                   const struct request_trace *trace)
{
    const struct settings *is = &cell->phase->is;
    size_t requests = (size_t)plan_cell_requests(cell);
    struct tokens_used sum = {0};

    for (size_t i = 0; i < trace->arrivals.count && (!requests || i < requests); i++) {
        const struct arrival *arrival = &trace->arrivals.items[i];

        if (to_seconds(arrival->offset) / is->trace_speed >= is->duration_s)
            break;
        sum.prompt += arrival->input_tokens;
        sum.output += arrival->output_tokens;
    }
    return sum;
}

double plan_size_seconds(const struct planned_cell *cell)
{
    const struct settings *is = &cell->phase->is;

    if (phase_loads(cell->phase, "trace") || plan_cell_requests(cell) ||
        (is->sessions && isnan(is->duration_s)))
        return 0;
    if (!isnan(cell->rate))
        return prediction_cell_seconds(cell, is->min_window_s, NAN);
    return isnan(is->duration_s) ? is->min_window_s : is->duration_s;
}

static double least_requests(const struct planned_cell *cell)
{
    double requests = (double)plan_cell_requests(cell), users = (double)cell->concurrency;

    if (!isnan(cell->rate))
        return requests > 0 ? fmin(requests, cell->rate * cell->phase->is.duration_s)
                            : fmax(1, cell->rate * plan_size_seconds(cell));
    if (requests == 0)
        return users * (double)cell->phase->is.turns *
               fmax(1, fmin(cell_steady_goal(cell).replies, STEADY_LIMIT_REPLIES));
    return phase_loads(cell->phase, "burst") ? ceil(requests / users) * users : requests;
}

void plan_size_add(struct plan_size *size, const struct planned_cell *cell,
                   const struct input_files *inputs)
{
    const struct settings *is = &cell->phase->is;
    bool is_timed =
        plan_size_seconds(cell) > 0 && (isnan(cell->rate) || cell_steady_goal(cell).replies > 0);
    bool is_trace = phase_loads(cell->phase, "trace");
    struct tokens_used each = !is_trace    ? mean_request(cell, inputs)
                              : is->replay ? of_timed_log(cell, &inputs->log)
                                           : of_trace(cell, &inputs->trace);
    double least = is_trace ? 1 : least_requests(cell), likely = least;

    if (is->sessions && !is_timed) {
        struct load_spec spec = {0};

        cell_plan_sessions(cell, &inputs->sessions, &spec);
        least = likely = (double)spec.requests;
    }
    if (is_timed && isnan(cell->rate))
        likely = fmax(least,
                      (double)cell->concurrency * plan_size_seconds(cell) * USUAL_TOKENS_A_SECOND /
                          (each.output > 0 ? each.output : USUAL_BATCH_S * USUAL_TOKENS_A_SECOND));
    size->prompt_tokens += least * each.prompt;
    size->output_tokens += least * each.output;
    size->cost +=
        least * (each.prompt * is->price_per_mtok_in + each.output * is->price_per_mtok_out) / 1e6;
    size->likely_tokens +=
        is->search ? INFINITY
                   : likely * (each.prompt + each.output + each.images * USUAL_TOKENS_AN_IMAGE);
    size->has_images |= each.images > 0;
    size->is_timed |= is_timed;
    size->guesses_lengths |=
        !is->trace && !is->sessions && (!cell->input_tokens || is->file_lengths);
}
