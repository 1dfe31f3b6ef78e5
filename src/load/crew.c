#include "load/crew.h"

#include "base/interrupt.h"
#include "load/join.h"

#include <stdlib.h>

struct member {
    struct crew *crew;
    struct target target;
    struct window window;
    struct error error;
    pthread_t thread;
    bool has_thread, ran;
};

static void *work(void *context)
{
    struct member *member = context;
    const struct task *task = member->crew->task;

    member->ran =
        load_run(task->type, &member->target, &task->order, &member->window, &member->error);
    member->crew->working--;
    return NULL;
}

static bool add_member(struct crew *crew, size_t index, struct error *error)
{
    const struct task *task = crew->task;
    const struct endpoint *endpoint = &task->endpoints[index % task->endpoint_count];
    struct client *client = client_new(&endpoint->url, &task->settings, error);

    if (!client)
        return false;
    client->server_drops_idle = endpoint->drops_idle;
    client->server_lingers = endpoint->lingers;
    client->unanswered = &crew->unanswered[index % task->endpoint_count];

    struct member *member = memory_zeroed(1, sizeof *member);
    *member = (struct member){crew, {client, endpoint->dialect}};
    member->target.share =
        (struct share){.board = &crew->board,
                       .index = index,
                       .in_process = (task->shares + task->processes - 1) / task->processes,
                       .clock_ahead = crew->clock_ahead,
                       .lead = task->lead,
                       .posts = memory_zeroed(task->shares, sizeof(struct post))};
    workload_branch(&member->target.workload, task->workload);
    ARRAY_PUSH(crew->members, member);
    return true;
}

bool crew_start(struct crew *crew, const struct task *task, struct error *error)
{
    crew->task = task;
    board_open(&crew->board, task->shares);
    crew->unanswered = memory_zeroed(task->endpoint_count, sizeof *crew->unanswered);
    for (size_t index = crew->process; index < task->shares; index += task->processes)
        if (!add_member(crew, index, error))
            return false;
    for (size_t i = 0; i < crew->members.count; i++) {
        struct member *member = crew->members.items[i];

        crew->working++;

        int cause = pthread_create(&member->thread, NULL, work, member);
        member->has_thread = !cause;
        if (!cause)
            continue;
        crew->working--;
        crew_call_off(crew);
        return fail(error, EXIT_ENVIRONMENT, "cannot start a reader thread: %s; lower threads",
                    strerror(cause));
    }
    return true;
}

void crew_trade_unanswered(struct crew *crew, struct post *posts)
{
    const struct task *task = crew->task;

    for (size_t endpoint = 0; endpoint < task->endpoint_count; endpoint++) {
        struct unanswered *unanswered = &crew->unanswered[endpoint];
        bool elsewhere = false;

        for (size_t i = endpoint; i < task->shares; i += task->endpoint_count)
            if (i % task->processes == crew->process)
                posts[i].has_unanswered = unanswered->here > 0;
            else
                elsewhere |= posts[i].has_unanswered != 0;
        unanswered->elsewhere = elsewhere;
    }
}

void crew_call_off(const struct crew *crew)
{
    nanos before = interrupt_set_deadline(1);

    while (crew_is_working(crew))
        sleep_for(MILLISECOND);
    interrupt_set_deadline(before);
}

static void member_free(struct member *member)
{
    window_free(&member->window);
    client_free(member->target.client);
    workload_free(&member->target.workload);
    free(member->target.share.posts);
    free(member);
}

bool crew_finish(struct crew *crew, struct window *window, struct error *error)
{
    bool ran = true;

    /* All first, so that clearing up after one takes no time from another that is still reading. */
    for (size_t i = 0; i < crew->members.count; i++)
        if (crew->members.items[i]->has_thread)
            pthread_join(crew->members.items[i]->thread, NULL);
    for (size_t i = 0; i < crew->members.count; i++) {
        struct member *member = crew->members.items[i];

        if (member->has_thread && !member->ran) {
            *error = member->error;
            ran = false;
        }
        window_absorb(window, &member->window, crew->task->type, crew->clock_ahead);
        member_free(member);
    }
    free(crew->members.items);
    free(crew->unanswered);
    board_close(&crew->board);
    return ran;
}
