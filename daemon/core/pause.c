#include "daemon/core/pause.h"

#include "daemon/core/gate.h"
#include "daemon/core/registry.h"

atomic_bool pause_on;

bool pause_begin(void)
{
    return !atomic_exchange(&pause_on, true);
}

static void let_go(struct job *job, void *context)
{
    (void)context;
    if (pause_withdraw(job))
        gate_signal(job, GATE_SIGNAL, 0);
}

bool pause_end(void)
{
    if (!atomic_exchange(&pause_on, false))
        return false;
    registry_visit(let_go, NULL);
    return true;
}

COLD_PATH bool pause_hold(struct job *job)
{
    if (job->noticed || job->stage == JOB_ENDING)
        return false;
    /* Sequentially consistent: this sees the pause end, or whoever ends it sees the job. */
    atomic_store(&job->paused, true);
    if (!atomic_load(&pause_on) && pause_withdraw(job))
        return false;
    job->owed += GATE_SIGNAL;
    if (!gate_park(job, false)) {
        job_schedule(job);
        defer_run(); /* that of a remote job is on the worklist */
    }
    return true;
}
