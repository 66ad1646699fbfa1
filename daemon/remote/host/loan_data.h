/*
 * The cores that a host has and wants, as data. resources/loan.h and resources/permit.h have the
 * rules. It is under the host's mutex, unless a field says otherwise.
 */
#pragma once

#include "daemon/host/protocol/protocol.h"
#include "daemon/runtime/sched/executor.h"

#include <sys/queue.h>

struct host;
struct cpu_slot;

/* A host's demand for the cores of one scheduler. */
struct demand {
    LIST_HEAD(, core_loan) queued;
    uint32_t queued_count;
    uint32_t generation; /* of the executor that the host has been told of */
    bool is_for_one_step;
    uint16_t flow;              /* of its last record */
    uint16_t lent, overstaying; /* threads; `lent` includes those that overstay */

    /* Loans that could not be queued, for lack of room or of a thread, and the last request. */
    uint32_t pending;
    struct core_request pending_request;
    uint64_t uncharged_ns;   /* that its threads have computed beyond their permits */
    uint64_t one_core_until; /* a thread has found one core to be enough; or 0 */

    bool has_records;     /* that the host may not have admitted */
    uint8_t records_node; /* that the last of them prefers, as in a placement */
    uint32_t records_end; /* the position in the queue after its last record */
};

struct permit {
    struct call_task call;
    struct task loan_task; /* a copy from the thread's loan, for its flow and its priority */
    struct host *host;
    bool is_in_use;  /* it is queued, or a worker waits for the thread */
    uint64_t waited; /* by its last worker. What the thread computed beyond that is charged later */

    /* These are set if that worker left for an urgent task. */
    struct cpu_slot *cpu_slot;
    uint64_t left_at, until; /* `until` is what it stored in the CPU slot's `taken_until` */
};

enum thread_state {
    THREAD_UNSTARTED,
    THREAD_FREE,
    THREAD_LENT,
    THREAD_OVERSTAYS,
};

/* What the daemon knows of a thread of the host. */
struct lent_thread {
    uint8_t state; /* an enum thread_state */
    uint8_t scheduler;
    bool was_brief;    /* its last loan lasted only microseconds */
    bool is_displaced; /* its core has gone to another executor, and no longer counts as lent */
    unsigned worker; /* the one that it stands for: its own index, unless the host has one thread */
    uint32_t collected;  /* completions */
    uint64_t steps;      /* that have been counted as a worker's */
    uint64_t steps_seen; /* by isolation.c */
    uint64_t stepped_at; /* when either count last rose, or its loan began */

    /* These three are the event loop's: one for the watchdog, and two for stopping.c. */
    struct step_watch watch;
    uint64_t steps_at_tick;
    bool is_in_same_step;

    struct permit permit;
};

struct loans {
    struct lock top_up_lock; /* see lend/lending.c; it is not under the host's mutex */
    struct lent_thread *threads;
    unsigned threads_used;    /* no higher index has been started */
    uint16_t flow;            /* of the host's last job, or of another that it still has */
    unsigned schedulers_used; /* no higher index has had a demand */
    uint8_t passed_over; /* plus one: the scheduler that has found a host's one thread lent; or 0 */
    bool has_returns;    /* a core has come back since the last loans_review() */
    bool has_run_out;    /* a core has come back without a recall, so the host lacks work */
    struct demand demands[SCHEDULERS];
};
