/* What the core needs from whatever runs its jobs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct job;

enum readiness {
    READY_NEXT,    /* this thread is between steps, and may keep the job to run it next */
    READY_NOW,     /* this thread is inside a kernel, so the job must be open to other workers */
    READY_YIELDED, /* other ready jobs go first */
};

struct scheduler {
    /* Takes over the job, from any thread, and later passes it to job_run(). Never fails. */
    void (*ready)(struct scheduler *scheduler, struct job *job, enum readiness readiness);
};

enum {
    SCHEDULER_DEFAULT,
    SCHEDULER_BLOCKING,
    SCHEDULER_FIRST_NAMED,
    SCHEDULERS = SCHEDULER_FIRST_NAMED + 64,
};

/* An entry changes only while no unfinished job has it in its place. */
extern struct scheduler *schedulers[SCHEDULERS];

/* Where a job runs. All zeros is anywhere in `default`. */
struct place {
    uint8_t executor;  /* that executor's scheduler, which children inherit */
    uint8_t scheduler; /* the same, unless the kernel blocks */
    uint8_t node;      /* the index of the NUMA node that it prefers, plus one; or 0 */
    bool counted;      /* it named its executor, which is told when it ends */
};

/* A thread that calls job_run() does so between these two. */
void worker_enter(unsigned index);
void worker_leave(void);

/* Reports what this thread has finished. It calls this before it waits for work. */
void worker_pause(void);

/* It calls these around a sleep that has no time limit. */
void worker_sleeps(void);
void worker_wakes(void);

/* For one that counts as asleep for good, when it has done something all the same. */
void worker_rings_alarm(void);

unsigned worker_index(void);
