/*
 * A job's life, from its launch to its end. lifecycle.c opens with the states and the transitions.
 * Unless a function says otherwise, its caller controls the job (job.h).
 */
#pragma once

#include "daemon/runtime/job/job.h"
#include "daemon/runtime/outcome/selector.h"

/* Launching. Both give up control, and the job may have ended by the time they return. */

void job_launch(struct job *job);

/* A faster way for a child that has no accesses, dependencies or options. */
void job_launch_alone(struct job *job, const struct kernel *kernel);

/* Running */

/* Takes a ready job as far as it goes with at most one step, and gives up control. */
void job_run(struct job *job);

/* Precedes the first job_run() of a job from job_new_imported(). */
void job_start_imported(struct job *job);

static inline struct job *job_of_task(struct task *task)
{
    return container_of(task, struct job, task);
}

/* Runs what a scheduler was given. */
static inline void task_run(struct task *task)
{
    if (likely(task->kind != TASK_CALL)) {
        job_run(job_of_task(task));
    } else {
        struct call_task *call = container_of(task, struct call_task, task);
        call->run(call);
    }
}

/* In a step */

/* Each asks for a wait, and returns what the step must return. */
phl_step job_await_children(struct job *job);
phl_step job_await_outcome(struct job *job, struct outcome *outcome);
phl_step job_await_buffer(struct job *job, size_t index);

/* Takes over a selector that has its members. The job has a scope. */
phl_step job_await_any(struct job *job, struct selector *selector);

/* Waits for one job_signal() of ONE_SIGNAL, also if the job is canceled meanwhile. */
phl_step job_await_signal(struct job *job);

/* Ends an access before the job ends. Returns false if the job has no such buffer. */
bool job_release(struct job *job, size_t index);

/* In the daemon, for the job of a fenced kernel */

/*
 * Leaves a queued job to a host. `slot` is stored in its outcome's `remote`. Returns false, and
 * changes nothing, if the outcome is final.
 */
bool job_forward(struct job *job, void *slot);

/* Has it signaled once a lazy buffer is granted, since its host waits for that. */
void job_claim(struct job *job, struct buffer *buffer);

/* Takes back each job_claim() that is still open. */
void job_withdraw_claims(struct job *job);

/* The host will not start it. The job is queued again, and the caller still controls it. */
void job_take_back(struct job *job);

/* Parks a queued job until its turn, or schedules it if that has come. Gives up control. */
void job_enqueue(struct job *job);

/* The job has ended in its host. From now on a cancel comes too late. */
void job_end_in_host(struct job *job);

/* Follows job_end_in_host(). Ends the job once its tickets are granted, and gives up control. */
void job_finish_in_turn(struct job *job);

/* Ends a job in JOB_ENDING, now or after its children, and gives up control. */
void job_finish(struct job *job);

/* Pausing */

/* While this is set, a worker parks each pending job that it was about to step. */
extern atomic_bool pause_on;

static inline bool pause_is_on(void)
{
    return atomic_load_explicit(&pause_on, memory_order_relaxed);
}

/* From any thread, after `pause_on` has been cleared. Does nothing to a job that is not paused. */
void job_unpause(struct job *job);

/* Looking at a job, from any thread */

/* Whether it has yet to start here. A forwarded job may have started in its host. */
static inline bool job_is_unstarted(const struct job *job)
{
    return job_state(job) <= JOB_FORWARDED;
}

/* What clients are told: one of PHL_WAITING to PHL_ENDED. */
int job_phase(struct job *job);

/* Why a stopping job has not stopped. Each is more its kernel's fault than the one before. */
enum stop_status {
    STOP_NEEDS_WORKER,
    STOP_WAITS, /* its kernel has chosen to wait */
    STOP_RUNS,  /* it is in a step, or has asked for another since the last call */
};

enum stop_status job_stop_status(struct job *job);

/* Calls `visit`, under the job's lock, for each job that waits for it in its `after` list. */
void job_visit_dependents(struct job *job, void (*visit)(struct job *dependent, void *context),
                          void *context);
