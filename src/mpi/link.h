/* Letters between the first rank and each of the others: the only file that calls MPI. Any thread
 * may use it. Nothing here blocks in MPI, whose waits spin and never give up. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

enum subject {
    HELLO, /* to the first rank, once */
    BEAT,
    BYE, /* the last in each direction */
    PING,
    PONG,
    TASK,
    POSTS,
    CALL_OFF,
    DONE,
    MORE,
    PIECE,
    METER,
    PAGE,
};

#define ABOUT(subject) (1U << (subject))

struct letter {
    enum subject subject;
    struct buffer body; /* the taker frees it */
};

bool link_open(struct error *error);
size_t link_rank(void);
size_t link_size(void);

/* Both return at once. The first takes the body, which may be NULL. */
void link_send(size_t rank, enum subject subject, struct buffer *body);
void link_send_copy(size_t rank, enum subject subject, struct slice body);

/* The rank's oldest letter about any of the subjects. The second sleeps until there is one, and
 * fails only if the link is broken. */
bool link_take(size_t rank, unsigned subjects, struct letter *letter);
bool link_await(size_t rank, unsigned subjects, struct letter *letter, struct error *error);

/* How many letters have come from the rank, beats included. */
uint64_t link_count_heard(size_t rank);

/* Sends a beat and fetches what has come, unless another thread is inside MPI. */
void link_try_beat(size_t rank);

/* "rank 2 on HOST", once the rank has been named; good for the life of the process. */
void link_name(size_t rank, const char *host);
const char *link_name_of(size_t rank);

/* Gives the job up. The first reason is kept, and link_check fails with it from then on. */
void link_break(const struct error *reason);
bool link_check(struct error *error);

/* The first is for a job whose ranks have all said BYE. The second ends every rank. */
void link_close(void);
_Noreturn void link_abort(int code);
