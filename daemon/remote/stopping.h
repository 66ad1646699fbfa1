/*
 * Jobs in a host that have been told to stop. A thread cannot be killed alone, so one that does not
 * stop costs its whole host. The event loop asks after each such *suspect* eight times in a grace
 * period, and counts the times that it holds on.
 *
 * After a timeout or a forced cancel, the eighth kills the host. Other suspects must harm no job
 * that somebody still wants. Their host is set aside: another takes the jobs that have not started,
 * and it is killed when no wanted job is left in it that could ever end. That begins a grace period
 * after the end of a session, and three after an ordinary cancel, for which only computing counts.
 */
#pragma once

#include "daemon/remote/remote.h"

struct host;

struct stopping_jobs {
    struct event *tick;
    _Atomic uint64_t period;
    struct work take_back;

    /* Under the host's mutex. */
    bool has_news;       /* a job in the window has been interrupted since the last tick */
    bool has_taken_back; /* the jobs that had not started have left a host that is set aside */

    /* The event loop's. */
    bool may_kill; /* a suspect may yet be judged in this tick */
    size_t count;
    TAILQ_HEAD(, suspect) suspects;
};

/* False without memory. Deinitialise it either way, after control_close(). */
bool stopping_init(struct host *host);
void stopping_deinit(struct host *host);

/* From any thread, under the mutex: a job that has started in the host has been interrupted. */
void stopping_note_interruption(struct host *host);

/* Begins the grace period of a job that is stopping by force. False if it is in no host. */
bool stopping_add_job(struct job *job);

/* The same for a child that its host has named. Any numbers will do. */
void stopping_add_child(struct host *host, phl_id id, uint64_t kernel_number);

/* The grace period has passed since the owner's client went away. */
void stopping_evict(struct remote *remote, const struct owner *owner);
