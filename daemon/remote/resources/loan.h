/*
 * The account of the cores that a host is lent. tests/models/lend.pml models it.
 *
 * A host has no cores of its own. A *loan* is a task like any other, so the daemon's schedulers
 * decide which core a host gets and when. The worker that takes a loan passes its core to a thread
 * of the host (lend/lending.h). If the worker has to go on while that thread is still in a step,
 * the thread *overstays*: it computes only with permits until the step ends (permit.h).
 *
 * A host never has more threads at work for an executor than that has workers. A request for more
 * is *pending* until there is room, and each thread that arrives lets the host's pool ask again. So
 * no task waits beside a free core.
 *
 * For the debug scheduler and the blocking threads, a loan is for one step, which other tasks wait
 * for. A loan does not keep its executor, and a host may still hold revoked records for one that
 * has gone. `default` lends for those.
 *
 * Call these functions under the host's mutex.
 */
#pragma once

#include "daemon/remote/host/host.h"

struct core_loan {
    struct call_task call;
    struct host *host; /* a reference */
    uint8_t scheduler; /* in the host */
    bool yielded;
    LIST_ENTRY(core_loan) link;
};

/* While a worker sets this, the loans that it queues go behind the tasks that wait already. */
extern _Thread_local bool loans_give_way;

/* Fills in what that thread finds in the shared memory when it starts. */
void loans_prepare_thread(struct host *host, unsigned index);

/* Starts the first threads ahead of any loan, since that takes milliseconds beside busy workers. */
void loans_start(struct host *host);

/* Tells the host what kind of executor has that index. It must be `default`, or kept by a job. */
void loans_tell_executor(struct host *host, unsigned index);

/* Whether the executor that the host knows by that index has gone. */
bool loans_are_left_over(const struct host *host, unsigned scheduler);

/* Queues loans for jobs that have just been forwarded. */
void loans_want(struct host *host, unsigned scheduler, struct core_request request);

/*
 * Serves a request that the host has made, and will not repeat. The request may hold any values,
 * and `scheduler` may be any index below SCHEDULERS.
 */
void loans_asked_for(struct host *host, unsigned scheduler, struct core_request request);

/* Notes that the slot's record has just been put in the queue. */
void loans_note_record(struct host *host, const struct window_slot *slot);

/* Keeps the debug scheduler from running dry before the host has read a command about the job. */
void loans_want_for_command(struct host *host, struct job *job);

/*
 * Queues the pending loans, and one for records that the host has missed. A record gets no loan at
 * first if the host has all cores, or if it has predecessors.
 */
void loans_replenish(struct host *host);

/* Calls loans_replenish() if a core has come back. It follows each collection. */
void loans_review(struct host *host);

/* Begins a loan that this worker has taken. Returns the thread to lend to, or -1. */
int loans_begin(struct core_loan *loan);

/* Notes that the worker of that thread has gone on without it. */
void loans_note_overstay(struct host *host, unsigned index);

/* Ends the loan of a thread that has passed the core back. */
void loans_take_back(struct host *host, unsigned index);

/*
 * Ends the loans of threads that overstayed and are through, and queues permits for those that have
 * stopped. Returns false if the word of a hand-off is invalid.
 */
bool loans_note_returns(struct host *host);

/* Whether a single-threaded host neither has a core nor waits for one. */
bool loans_are_over(const struct host *host);

/* Defers the host's `when_idle` if the host is dead, or its loans are over. */
void loans_check_idle(struct host *host);

/* Passes on to the permits of a flow the priority that one of its started jobs has inherited. */
void loans_raise(struct host *host, uint16_t flow, int priority);

/* Recalls the threads whose cores have gone to another executor. */
void loans_review_cpu_slots(struct host *host);
