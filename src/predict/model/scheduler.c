#include "predict/model/scheduler.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define SEED UINT64_C(0x746f6b64796e6f)
#define SLIVER 1e-9 /* of a step */

enum { MOST_EVENTS_EACH = 64, LEAST_MARGIN = 32 };

/* All requests are alike, so they start and end in the order of their arrival, and the state is a
 * few places in that order. */
struct scheduler {
    const struct question *question;
    const struct sizes *sizes;
    struct simulation *simulation;
    struct simulated_request *requests;
    size_t count, ended, begun; /* those from `ended` to `begun` are generating */
    size_t admitted;            /* where prompts are read apart, those up to this hold a slot */
    double unread;              /* tokens of the prompt after those, if its reading has begun */
    double now, steps, user_steps;
    double needed_steps, slots, request_s, extra_wait_steps;
    double prompt_s;                     /* to the first token of a request that is alone */
    double room, held, at_start, growth; /* in bytes; the last is for each step of a request */
};

double scheduler_slots(const struct demand *demand)
{
    return demand->slots > 0 ? fmin(demand->slots, MOST_RUNNING) : MOST_RUNNING;
}

/* Replicas that share no experts are alike, however many there are. */
void simulation_prepare(struct simulation *simulation, const struct question *question)
{
    struct question replica = *question;

    replica.demand.rate = replica.demand.price_per_hour = 0;
    replica.layout.data = replica.layout.expert > 1 ? replica.layout.data : 1;
    /* Bit by bit, so that a limit that is NAN equals itself. */
    if (!memcmp((const char *)&replica, (const char *)&simulation->replica, sizeof replica) &&
        simulation->wanted == simulation->wanted_before)
        return;
    simulation->replica = replica;
    simulation->wanted_before = simulation->wanted;
    simulation->full_rate = 0;
    memset(simulation->passes, 0, sizeof simulation->passes);
}

/* As a run's schedule does, it scales the gaps so that their mean is exact. */
static void put_arrivals(struct simulated_request *requests, size_t count, double rate)
{
    uint64_t state = SEED;
    double time = 0;

    for (size_t i = 0; i <= count; i++) {
        uint64_t bits = state += UINT64_C(0x9e3779b97f4a7c15); /* SplitMix64 */

        bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
        bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
        requests[i] = (struct simulated_request){time, NAN, NAN};
        time -= log(1 - (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53);
    }

    double scale = (double)count / rate / requests[count].arrived;
    for (size_t i = 0; i <= count; i++)
        requests[i].arrived *= scale;
}

/* The same batches come again and again. */
static const struct known_pass *pass_for(struct scheduler *scheduler, struct batch batch)
{
    size_t place = (size_t)(batch.users + 61 * batch.prompt_tokens) % KNOWN_PASSES;
    struct known_pass *known = &scheduler->simulation->passes[place];

    if (known->batch.users != batch.users || known->batch.prompt_tokens != batch.prompt_tokens) {
        struct pass pass = pass_of_batch(scheduler->question, scheduler->sizes, batch);

        *known = (struct known_pass){batch, pass.total, pass.joules};
    }
    return known;
}

static double users_of(const struct scheduler *scheduler)
{
    return (double)(scheduler->begun - scheduler->ended);
}

static double need_of(const struct scheduler *scheduler, double steps)
{
    return scheduler->at_start + scheduler->growth * steps;
}

static void pass_time(struct scheduler *scheduler, double seconds, double joules)
{
    struct simulation *simulation = scheduler->simulation;
    double from = fmax(scheduler->now, scheduler->requests[simulation->from].arrived);
    double until = fmin(scheduler->now + seconds, scheduler->requests[simulation->until].arrived);

    if (until > from)
        simulation->joules += joules * (until - from) / seconds;
    scheduler->now += seconds;
}

static void idle_until(struct scheduler *scheduler, double time)
{
    double seconds = time - scheduler->now;

    pass_time(scheduler, seconds, seconds * idle_watts(scheduler->question));
    scheduler->now = time;
}

static void take_steps(struct scheduler *scheduler, struct batch batch, double steps)
{
    const struct known_pass *pass = pass_for(scheduler, batch);

    pass_time(scheduler, steps * pass->seconds, steps * pass->joules);
    if (batch.users > 0) {
        scheduler->steps += steps;
        scheduler->user_steps += steps * batch.users;
        scheduler->held += steps * batch.users * scheduler->growth;
    }
    scheduler->simulation->most_held = fmax(scheduler->simulation->most_held, scheduler->held);
}

static double steps_to_an_end(const struct scheduler *scheduler)
{
    return scheduler->needed_steps -
           (scheduler->requests[scheduler->ended].steps + scheduler->steps);
}

static void end_requests(struct scheduler *scheduler)
{
    while (scheduler->ended < scheduler->begun && steps_to_an_end(scheduler) < SLIVER) {
        struct simulated_request *request = &scheduler->requests[scheduler->ended++];

        request->last += scheduler->now;
        scheduler->held -= need_of(scheduler, request->steps + scheduler->steps);
    }
}

/* An engine that prepares a step ahead sees a request late. That delays its whole reply, and is
 * kept in `last` until the end. */
static void begin_request(struct scheduler *scheduler, double delay)
{
    struct simulated_request *request = &scheduler->requests[scheduler->begun++];

    if (isnan(request->first)) {
        if (scheduler->sizes->layout.pipeline > 1) /* a step is shorter than the way through it */
            delay = fmax(delay, request->arrived + scheduler->prompt_s - scheduler->now);
        request->first = scheduler->now + delay;
        request->last = delay;
    }
    request->steps -= scheduler->steps;
    scheduler->simulation->most_running =
        fmax(scheduler->simulation->most_running, users_of(scheduler));
}

/* The newest request gives up its cache, and will have to read its prompt and its output again. */
static void make_room(struct scheduler *scheduler)
{
    while (scheduler->held + users_of(scheduler) * scheduler->growth > scheduler->room &&
           users_of(scheduler) + (scheduler->unread > 0) > 1) {
        if (scheduler->unread == 0)
            scheduler->requests[--scheduler->begun].steps += scheduler->steps;
        scheduler->held -= need_of(scheduler, scheduler->requests[scheduler->begun].steps);
        scheduler->unread = 0;
        scheduler->simulation->preemptions++;
    }
}

static double ready_at(const struct scheduler *scheduler, size_t index)
{
    return index < scheduler->count ? scheduler->requests[index].arrived + scheduler->request_s
                                    : INFINITY;
}

static bool has_room_for(const struct scheduler *scheduler, size_t index)
{
    double running = (double)(index - scheduler->ended);

    return running == 0 || (running < scheduler->slots &&
                            scheduler->held + need_of(scheduler, scheduler->requests[index].steps) +
                                    (running + 1) * scheduler->growth <=
                                scheduler->room);
}

/* Returns the tokens that it has to read, or 0 if it must wait. */
static double admit(struct scheduler *scheduler, size_t index)
{
    const struct demand *demand = &scheduler->question->demand;
    double steps = scheduler->requests[index].steps;

    if (ready_at(scheduler, index) > scheduler->now)
        return 0;
    if (!has_room_for(scheduler, index)) {
        scheduler->simulation->has_queued = true;
        return 0;
    }
    scheduler->held += need_of(scheduler, steps);
    return ceil(fresh_tokens(demand) + steps * demand->accept_len);
}

/* How many steps may pass before a request ends or the cache is full. */
static double quiet_steps(const struct scheduler *scheduler)
{
    double filling =
        (scheduler->room - scheduler->held) / (users_of(scheduler) * scheduler->growth);

    return fmax(1, fmin(ceil(steps_to_an_end(scheduler) - SLIVER), floor(filling)));
}

/* With no prompt to read, it goes on until something changes. */
static void generate(struct scheduler *scheduler)
{
    struct batch batch = {users_of(scheduler)};
    double next = ready_at(scheduler, scheduler->begun);

    if (batch.users == 0) {
        idle_until(scheduler, next);
        return;
    }

    double until_next = ceil((next - scheduler->now) / pass_for(scheduler, batch)->seconds);
    take_steps(scheduler, batch,
               fmin(quiet_steps(scheduler), next > scheduler->now ? until_next : INFINITY));
}

static void step(struct scheduler *scheduler)
{
    const struct engine *engine = &scheduler->question->engine;
    double users = users_of(scheduler), finished = 0, steps = 1;
    struct batch batch = {engine->prompts_first > 0 ? 0 : users};
    double budget = fmax(1, engine->chunk_tokens - batch.users);

    while (batch.prompt_tokens < budget) {
        if (scheduler->unread == 0)
            scheduler->unread = admit(scheduler, scheduler->begun + (size_t)finished);
        if (scheduler->unread == 0)
            break;

        double taken = fmin(scheduler->unread, budget - batch.prompt_tokens);
        if (taken == budget) /* a long prompt fills several steps alike */
            steps = fmin(floor(scheduler->unread / budget),
                         batch.users > 0 ? quiet_steps(scheduler) : INFINITY);
        batch.prompt_tokens += taken;
        scheduler->unread -= steps * taken;
        finished += scheduler->unread == 0;
    }
    if (batch.prompt_tokens == 0) {
        generate(scheduler);
        return;
    }
    take_steps(scheduler, batch, steps);

    double delay =
        users > 0 && finished > 0
            ? scheduler->extra_wait_steps * pass_for(scheduler, (struct batch){users})->seconds
            : 0;
    for (int i = 0; i < (int)finished; i++)
        begin_request(scheduler, delay);
}

/* While its prompt is read apart, a request holds its slot and counts as a user in the steps. */
static void step_apart(struct scheduler *scheduler)
{
    struct simulated_request *requests = scheduler->requests;

    while (admit(scheduler, scheduler->admitted) > 0) {
        requests[scheduler->admitted].first = scheduler->now + scheduler->prompt_s;
        requests[scheduler->admitted++].last = 0;
    }

    struct batch batch = {users_of(scheduler) > 0 ? (double)(scheduler->admitted - scheduler->ended)
                                                  : 0};
    double joining =
        scheduler->begun < scheduler->admitted ? requests[scheduler->begun].first : INFINITY;
    double arriving = ready_at(scheduler, scheduler->admitted);
    double next = fmin(joining, arriving > scheduler->now ? arriving : INFINITY);
    double until_next =
        batch.users > 0 ? (next - scheduler->now) / pass_for(scheduler, batch)->seconds : 0;

    if (batch.users > 0 && steps_to_an_end(scheduler) < until_next) {
        take_steps(scheduler, batch, steps_to_an_end(scheduler));
        return;
    }
    if (batch.users > 0)
        take_steps(scheduler, batch, until_next);
    idle_until(scheduler, next);
    if (next == joining)
        begin_request(scheduler, 0);
}

static struct scheduler scheduler_new(const struct question *question, const struct sizes *sizes,
                                      struct simulation *simulation)
{
    struct memory_needs needs = memory_needs_of(question, sizes);
    double steps = (question->demand.output_tokens - 1) / question->demand.accept_len;
    bool is_apart = question->engine.prompts_apart > 0;

    /* On average, half a step is under way when a request comes. */
    return (struct scheduler){
        question,
        sizes,
        simulation,
        simulation->requests,
        .needed_steps = steps,
        .slots = scheduler_slots(&question->demand),
        .request_s = is_apart ? 0 : request_seconds(question),
        .extra_wait_steps = fmax(0, question->calibration.constants.wait_steps - 0.5),
        .prompt_s = request_seconds(question) + pass_of_prompt(question, sizes).total,
        .room = memory_room(&needs),
        .at_start = is_apart ? needs.at_end : needs.at_start,
        .growth = is_apart ? 0 : (needs.at_end - needs.at_start) / (steps + 1)};
}

bool simulate(const struct question *question, const struct sizes *sizes, double rate,
              double in_flight, struct simulation *simulation)
{
    struct scheduler scheduler = scheduler_new(question, sizes, simulation);
    size_t margin = (size_t)fmin(MOST_RUNNING, LEAST_MARGIN + in_flight);
    size_t first_ended = 0;
    double first_end = 0;

    simulation->from = 2 * margin;
    simulation->until = simulation->from + simulation->wanted;
    simulation->joules = simulation->most_running = simulation->most_held = 0;
    simulation->preemptions = 0;
    simulation->has_queued = false;
    scheduler.count = simulation->until + margin;
    put_arrivals(scheduler.requests, scheduler.count, rate);
    for (size_t events = 0; scheduler.ended <= simulation->until; events++) {
        if (events > MOST_EVENTS_EACH * scheduler.count)
            return false;
        if (question->engine.prompts_apart > 0) {
            step_apart(&scheduler);
        } else {
            make_room(&scheduler);
            step(&scheduler);
        }
        end_requests(&scheduler);
        if (!first_ended && scheduler.ended > simulation->from) {
            first_ended = scheduler.ended;
            first_end = scheduler.now;
        }
    }
    simulation->ending_rate = (double)(scheduler.ended - first_ended) / (scheduler.now - first_end);
    simulation->mean_users = scheduler.steps > 0 ? scheduler.user_steps / scheduler.steps : 1;
    return true;
}
