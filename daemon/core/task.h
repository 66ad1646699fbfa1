/* Running what a scheduler was given. */
#pragma once

#include "daemon/core/job.h"

static inline struct job *job_of_task(struct task *task)
{
    return container_of(task, struct job, task);
}

static inline void task_run(struct task *task)
{
    if (likely(task->kind != TASK_CALL)) {
        job_run(job_of_task(task));
    } else {
        struct call_task *call = container_of(task, struct call_task, task);
        call->run(call);
    }
}
