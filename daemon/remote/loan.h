/*
 * Lending cores to a host.
 *
 * A loan is a task like any other, so the daemon's schedulers decide which core a host gets and
 * when. The worker that takes it passes the turn to a thread of the host, and looks in now and
 * then. If other tasks need the worker, it recalls the thread. If that is still in its step a tick
 * later, it *overstays*: the worker goes on, and the thread computes only with permits until that
 * step ends (permit.h). A host never has more threads at work for an executor than that has
 * workers.
 *
 * For the debug scheduler and the blocking threads, a loan is for one step, which other tasks wait
 * for. A host may still hold revoked records for an executor that has gone. `default` lends for
 * those.
 */
#pragma once

#include "daemon/host/protocol/protocol.h"
#include "daemon/remote/permit.h"
#include "daemon/runtime/sched/executor.h"

#include <sys/queue.h>

struct host;
struct slot;

struct core_loan {
    struct call_task call;
    struct host *host;
    uint8_t scheduler; /* in the host */
    bool yielded;
    LIST_ENTRY(core_loan) link;
};

/* A host's wish for the cores of one scheduler. */
struct demand {
    LIST_HEAD(, core_loan) queued;
    uint32_t queued_count;
    uint32_t generation; /* of the executor that the host has been told of */
    bool is_for_one_step;
    uint16_t flow;              /* of its last record */
    uint16_t lent, overstaying; /* the first includes the second */

    /* Loans that could not be queued, for lack of room or of a thread, and the last one's kind. */
    uint32_t owed;
    struct core_request owed_for;
    uint64_t unpaid;         /* nanoseconds that its threads have computed beyond their permits */
    uint64_t one_core_until; /* as a thread has found that to be enough; or 0 */

    bool has_records;     /* that the host may not have admitted */
    uint8_t records_node; /* that the last of them prefers, as in a place */
    uint32_t records_end; /* the place in the queue after its last record */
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
    unsigned worker; /* the one that it stands for: its own index, unless the host has one thread */
    uint32_t collected;
    uint64_t steps;      /* that have been counted as a worker's */
    uint64_t steps_seen; /* by isolation.c */
    uint64_t stepped_at; /* when either last rose, or its loan began */
    /* These three are the event loop's, and the last two for stopping.c. */
    struct step_watch watch;
    uint64_t steps_at_tick;
    bool is_in_same_step;
    struct permit permit;
};

struct loans {
    struct lock top_up_lock; /* the only field that is not under the host's mutex */
    struct lent_thread *threads;
    unsigned threads_used;    /* no higher index has been started */
    uint16_t flow;            /* of its last job, or another that it has */
    unsigned schedulers_used; /* no higher index has had a demand */
    uint8_t passed_over; /* plus one: the scheduler that has found a host's one thread lent; or 0 */
    bool has_returns;    /* since the last review */
    bool has_run_out;    /* one of them came back unasked */
    struct demand demands[SCHEDULERS];
};

/* All of these are under the host's mutex. */

/* Fills in what that thread finds in the shared memory when it starts. */
void loans_prepare_thread(struct host *host, unsigned index);

/* Starts the first threads with the host, since one takes milliseconds beside busy workers. */
void loans_start(struct host *host);

/* Tells the host what kind of executor that is. It is `default`, or a job keeps it. */
void loans_tell_executor(struct host *host, unsigned index);

/* Whether the executor that the host knows by that index has gone. */
bool loans_are_left_over(const struct host *host, unsigned scheduler);

/* For jobs that have just been forwarded. */
void loans_want(struct host *host, unsigned scheduler, struct core_request request);

/* The host's own request, which it will not repeat. Any will do, and any index below SCHEDULERS. */
void loans_asked_for(struct host *host, unsigned scheduler, struct core_request request);

/* The job's record has just been put in the queue. */
void loans_note_record(struct host *host, const struct slot *slot);

/* A command about the job has been sent. The debug scheduler must not run dry before it is read. */
void loans_want_for_command(struct host *host, struct job *job);

/*
 * Queues what is owed, and a loan for records that the host has missed. A record gets none at first
 * if the host has all cores, or if it has predecessors.
 */
void loans_make_up(struct host *host);

/* Takes it out of the queue. Returns the thread that now counts as lent, or -1 if none is free. */
int loans_begin(struct core_loan *loan);

/* The worker of that thread has gone on without it. */
void loans_note_overstay(struct host *host, unsigned index);

/* That thread has passed the turn back. */
void loans_take_back(struct host *host, unsigned index);

/*
 * Takes back the cores of threads that overstayed and are through, and queues permits for those
 * that have stopped. False if a turn is nonsense.
 */
bool loans_note_returns(struct host *host);

/* Follows the serving of a host's messages and completions. */
void loans_review(struct host *host);

/* Whether a single-threaded host neither has a core nor waits for one. */
bool loans_are_over(const struct host *host);

/* The flow to charge for the host's work: that one if it still has jobs there, or else another. */
uint16_t loans_flow(const struct host *host, uint16_t flow);

/* A job of that flow, which has started, has inherited this priority. Its permits get it too. */
void loans_raise(struct host *host, uint16_t flow, int priority);

/* Follows a change of executors. */
void loans_review_cpu_slots(struct host *host);
