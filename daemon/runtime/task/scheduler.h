/*
 * Tasks, and the interface through which the runtime hands them to a scheduler. A task's placement
 * is all that a job knows of executors.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct owner;

/* Where a job runs. All zeros is anywhere in `default`. */
struct placement {
    uint8_t executor;  /* the index of its executor's scheduler, which children inherit */
    uint8_t scheduler; /* the one that gets it: `executor`, unless the kernel blocks or is fenced */
    uint8_t node;      /* the index of the NUMA node that it prefers, plus one; or 0 */
    bool counted;      /* it named its executor, which is told when it ends */
};

enum task_kind {
    TASK_JOB, /* a client's */
    TASK_CHILD,
    TASK_CALL, /* a struct call_task */
};

/* What a scheduler queues: a job, or a call of a function. */
struct task {
    struct owner *owner;
    struct task *next; /* the scheduler's, while the task is ready */
    struct placement placement;
    _Atomic int8_t priority; /* any thread may raise it: see inspect/priority.h */
    uint8_t kind;
    uint16_t flow; /* see flow.h */
};

static inline int8_t task_priority(const struct task *task)
{
    return atomic_load_explicit(&task->priority, memory_order_relaxed);
}

static inline void task_set_priority(struct task *task, int priority)
{
    atomic_store_explicit(&task->priority, (int8_t)priority, memory_order_relaxed);
}

struct call_task {
    struct task task;
    void (*run)(struct call_task *call);
};

/* Why a task has become ready, which tells the scheduler where to put it. */
enum readiness {
    READY_NEXT,    /* this thread is between steps, and may keep the job to run it next */
    READY_NOW,     /* this thread is inside a kernel, so the job must be open to other workers */
    READY_SHARED,  /* it has had its turn, and goes behind those of its priority that wait */
    READY_YIELDED, /* other ready jobs go first */
};

struct scheduler {
    /* Takes over the task, from any thread, and later passes it to task_run(). Never fails. */
    void (*ready)(struct scheduler *scheduler, struct task *task, enum readiness readiness);
};

enum {
    SCHEDULER_DEFAULT,
    SCHEDULER_BLOCKING,
    SCHEDULER_FIRST_NAMED,
    SCHEDULER_FIRST_SPARE = SCHEDULER_FIRST_NAMED + 64, /* see remote/forward/isolation.h */
    SPARES_MAX = 16,
    SCHEDULERS = SCHEDULER_FIRST_SPARE + SPARES_MAX,
    SCHEDULER_REMOTE = SCHEDULERS, /* runs nothing, but passes jobs on to hosts */
};

/* The scheduler whose cores this one runs on. A spare pool uses those of `default`. */
static inline unsigned scheduler_lender(unsigned scheduler)
{
    return scheduler < SCHEDULER_FIRST_SPARE ? scheduler : SCHEDULER_DEFAULT;
}

/* The schedulers by index. An entry changes only while no unfinished job's placement names it. */
extern struct scheduler *schedulers[SCHEDULERS + 1];
