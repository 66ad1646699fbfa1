/*
 * Lets a signal handler end a wait that sleeps several times.
 *
 * The library sets no handler, so it learns of one only from ppoll(), which fails with EINTR
 * whatever SA_RESTART says. A handler that ran between two sleeps would go unnoticed. So from the
 * first sleep to the end of the wait the thread blocks signals, and only ppoll() lets them in.
 */
#pragma once

#include <poll.h>
#include <signal.h>
#include <stdbool.h>

/* One wait, on its thread's stack. All zeros is one that has not slept. */
struct interruption {
    bool is_blocking;
    bool may_be_pending; /* the last poll found a descriptor ready */
    sigset_t own_mask;   /* the thread's, from before the wait */
};

/* Blocks signals, unless this wait has done so. It comes before each sleep. */
void interruption_begin(struct interruption *interruption);

/* Like ppoll() with the thread's own mask. Returns 0 or a negative errno. */
int interruption_poll(struct interruption *interruption, struct pollfd *fds, nfds_t count,
                      const struct timespec *timeout);

static inline void interruption_end(const struct interruption *interruption)
{
    if (interruption->is_blocking)
        pthread_sigmask(SIG_SETMASK, &interruption->own_mask, NULL);
}

/* Declares a wait that lasts to the end of the block. */
#define INTERRUPTION(name) __attribute__((cleanup(interruption_end))) struct interruption name = {0}
