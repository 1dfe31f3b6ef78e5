#include "predict/model/cycle.h"

#include <math.h>

enum { MOST_COUNTED = 64 };

static double later_steps(const struct demand *demand)
{
    return (demand->output_tokens - 1) / demand->accept_len;
}

/* A step has room for a chunk of tokens. With more users than this, prompts would come faster than
 * the steps can take them in. */
static double most_at_work(const struct question *question)
{
    const struct engine *engine = &question->engine;
    double steps = later_steps(&question->demand), fresh = fresh_tokens(&question->demand);

    if (question->demand.in_bursts + engine->prompts_first + engine->prompts_apart > 0)
        return INFINITY;
    return 1 + engine->chunk_tokens * (steps + 1) / (fresh + steps);
}

/* What a pass over `sharing` prompts adds for each, beside those users. */
static struct pass added_by_prompt(const struct question *question, const struct sizes *sizes,
                                   double users, double sharing)
{
    double fresh = fresh_tokens(&question->demand);
    double tokens = fmin(sharing * fresh, question->engine.chunk_tokens);
    struct pass with = pass_of_batch(question, sizes, (struct batch){users, tokens});
    struct pass without =
        users > 0 ? pass_of_batch(question, sizes, (struct batch){users}) : (struct pass){0};

    return (struct pass){.total = fresh / tokens * (with.total - without.total),
                         .joules = fresh / tokens * (with.joules - without.joules)};
}

/* Beside other users, a chunk rides on a step that reads the weights anyway. A burst begins with
 * prompts alone, and some engines never mix them with generation. */
static double add_others(struct cycle *cycle, const struct question *question,
                         const struct sizes *sizes)
{
    const struct demand *demand = &question->demand;
    double others = cycle->running - 1, fresh = fresh_tokens(demand);
    double chunks = fmax(1, fresh / question->engine.chunk_tokens);
    double in_a_step = others / (later_steps(demand) + 1), present = fmin(1, others);
    bool bursts = demand->in_bursts > 0, rides = !bursts && question->engine.prompts_first == 0;

    cycle->sharing = fmax(
        1, fmin(bursts ? cycle->running : 1 + in_a_step, question->engine.chunk_tokens / fresh));

    struct pass added =
        added_by_prompt(question, sizes, rides ? fmax(1, others) : 0, cycle->sharing);
    cycle->occupancy = fmax(0, added.total);
    if (bursts)
        return added.joules;
    cycle->arriving = fmin(others, in_a_step * (1 + chunks));
    cycle->first += present * question->calibration.constants.wait_steps * cycle->step.total;
    if (rides)
        cycle->first += present * chunks * cycle->step.parts[PART_KV];
    return added.joules;
}

struct cycle cycle_of(const struct question *question, const struct sizes *sizes, double admitted)
{
    struct cycle cycle = {.running = fmin(admitted, most_at_work(question)), .sharing = 1};
    struct pass prompt = pass_of_prompt(question, sizes);
    double steps = later_steps(&question->demand), others = cycle.running - 1;
    double alone = request_seconds(question) + prompt.total, joules_each = 0;

    cycle.step = pass_of_batch(question, sizes, (struct batch){.users = cycle.running});
    cycle.first = alone;
    if (others > 0 && question->demand.input_tokens > 0 && question->engine.prompts_apart == 0)
        joules_each = add_others(&cycle, question, sizes);
    cycle.seconds = cycle.first + others * cycle.occupancy + steps * cycle.step.total;
    cycle.joules = request_seconds(question) * idle_watts(question) + prompt.joules +
                   others * joules_each +
                   (steps + (cycle.first - alone) / cycle.step.total) * cycle.step.joules;
    return cycle;
}

void cycle_add_queue(struct cycle *cycle, const struct question *question,
                     const struct sizes *sizes, double waiting)
{
    if (question->engine.prompts_apart > 0 || waiting <= 0)
        return;

    /* A short queue hides only as much as it makes requests wait. */
    double saved = fmin(cycle->first - pass_of_prompt(question, sizes).total,
                        cycle->seconds / (1 + cycle->running / waiting));

    cycle->joules *= 1 - saved / cycle->seconds;
    cycle->seconds -= saved;
    cycle->first -= saved;
}

/* A count of rare events. Where they are many, its spread matters little beside its mean. */
static double poisson_quantile(double mean, double quantile)
{
    double chance = exp(-mean), below = chance;
    int count = 0;

    if (mean > MOST_COUNTED)
        return mean + sqrt(mean) * log(quantile / (1 - quantile)) / 1.7;
    while (below < quantile && count < 4 * MOST_COUNTED) {
        chance *= mean / ++count;
        below += chance;
    }
    return count;
}

/* In a burst the prompts are read in turn, a pass at a time. In a closed loop the users are out of
 * step, so a prompt meets others by chance. */
struct latencies cycle_latencies(const struct question *question, const struct cycle *cycle,
                                 double users, double cycles, double quantile)
{
    const struct demand *demand = &question->demand;
    bool bursts = demand->in_bursts > 0;
    double others = cycle->running - 1, rank = quantile * (users - 1);
    double waves = bursts ? fmin(floor(rank / cycle->running), cycles - 1) : cycles - 1;
    double ahead = fmin(others, bursts ? fmax(cycle->sharing - 1, rank - waves * cycle->running)
                                       : poisson_quantile(cycle->arriving, quantile));
    double waiting = waves * cycle->seconds;
    double later = fmax(1, demand->output_tokens - 1);

    if (demand->output_tokens == 1 && !bursts)
        ahead = others;
    return (struct latencies){waiting + cycle->first + ahead * cycle->occupancy,
                              cycle->step.total / demand->accept_len +
                                  (others - ahead) * cycle->occupancy / later,
                              waiting + cycle->seconds};
}
