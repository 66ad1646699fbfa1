/*
 * Lending cores to a host.
 *
 * A loan is a task like any other, so the daemon's schedulers decide which core a host gets and
 * when. The worker that takes it passes the turn to a thread of the host, and looks in now and
 * then. If other tasks need the worker, it recalls the thread. If that is still in its step a tick
 * later, the worker goes on, and Linux shares the core until the step ends. The core counts as the
 * host's until then, and a host never has more cores of an executor than that has workers.
 *
 * For the debug scheduler and the blocking threads, a loan is for one step and is never cut short.
 */
#pragma once

#include "daemon/host/protocol.h"
#include "daemon/sched/executor.h"

#include <sys/queue.h>

struct host;

struct core_loan {
    struct call_task call;
    struct host *host;
    struct executor *executor; /* which it keeps; NULL for the blocking threads */
    bool yielded;
    LIST_ENTRY(core_loan) link;
};

static inline bool is_for_one_step(const struct executor *executor)
{
    return !executor || executor->steps_singly;
}

/* A host's wish for the cores of one scheduler. */
struct demand {
    LIST_HEAD(, core_loan) queued;
    uint32_t queued_count;
    uint32_t owed; /* loans that have to wait for a thread, or for the queue to shorten */
    uint16_t lent, overstaying; /* the first includes the second */
    bool has_records;           /* that the host may not have admitted */
    uint8_t records_node;       /* that the last of them prefers, as in a place */
    uint32_t records_end;       /* the place in the queue after its last record */
    struct core_request unmet;  /* what the host last asked for when it had no room; or no count */
    uint64_t retry_at;          /* until then one core is enough, as a thread has found; or 0 */
};

enum thread_state {
    THREAD_UNBORN,
    THREAD_FREE,
    THREAD_LENT,
    THREAD_OVERSTAYS,
};

/* What the daemon knows of a thread of the host. */
struct lent_thread {
    uint8_t state;
    uint8_t scheduler;
    bool was_brief;    /* its last loan */
    bool is_displaced; /* its core has gone to another executor, and no longer counts as lent */
    uint32_t collected;
    uint64_t steps;          /* that have been counted as a worker's */
    struct step_watch watch; /* the event loop's */
};

struct loans {
    struct owner owner;      /* gives them a turn of their own among the daemon's tasks */
    struct lock top_up_lock; /* the only field that is not under the host's mutex */
    struct lent_thread *threads;
    unsigned schedulers_used; /* no higher index has had a demand */
    bool are_owed;
    bool has_returns; /* since the last review */
    bool has_run_out; /* one of them came back unasked */
    struct demand demands[SCHEDULERS];
};

/* All of these are under the host's mutex. */

/* A thread takes milliseconds to start beside busy workers, so the first ones start with the host.
 */
void loans_start_threads(struct host *host);

/* Any index below SCHEDULERS and any request will do. */
void loans_want(struct host *host, unsigned scheduler, struct core_request request);

/* The same for the host's own request, which it will not repeat. */
void loans_asked_for(struct host *host, unsigned scheduler, struct core_request request);

/* The job's record has just been put in the queue. */
void loans_note_record(struct host *host, const struct job *job);

/* A command about the job has been sent. The debug scheduler must not run dry before it is read. */
void loans_want_for_command(struct host *host, struct job *job);

/*
 * Queues the loans for which there was no room or no reason before. A record gets none while the
 * host has all cores, or if it has predecessors, and the host may since have missed it.
 */
void loans_make_up(struct host *host);

/* Takes it out of the queue. Returns the thread that now counts as lent, or -1 if none is free. */
int loans_begin(struct core_loan *loan);

/* The worker of that thread has gone on without it. */
void loans_note_overstay(struct host *host, unsigned index);

/* That thread has passed the turn back. */
void loans_take_back(struct host *host, unsigned index);

/* Takes back the cores of threads that overstayed and are through. False if a turn is nonsense. */
bool loans_note_returns(struct host *host);

/* Follows the serving of a host's messages and completions. */
void loans_review(struct host *host);

/* Follows a change of executors. */
void loans_review_seats(struct host *host);
