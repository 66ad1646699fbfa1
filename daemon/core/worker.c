#include "daemon/core/worker.h"

#include "daemon/core/limits.h"
#include "daemon/core/slab.h"

/*
 * A tally can sit behind a long step. That is harmless only while its owner has so many jobs left
 * that it is not waiting for the last few, so with a shorter backlog each job is reported at once.
 */
enum {
    TALLY_BATCH = 32,
    TALLY_BACKLOG = 512,
};

_Thread_local struct tally tally;

static _Thread_local struct {
    unsigned index;
    unsigned oldest;
    struct outcome *history[LIMIT_HISTORY];
} worker;

void worker_enter(unsigned index)
{
    worker.index = index;
    slab_thread_init();
}

void worker_leave(void)
{
    worker_pause();
    for (size_t i = 0; i < LIMIT_HISTORY; i++) {
        outcome_unref(worker.history[i]);
        worker.history[i] = NULL;
    }
    slab_thread_deinit();
}

unsigned worker_index(void)
{
    return worker.index;
}

OWN_PATH void worker_pause(void)
{
    if (!tally.owner)
        return;
    /* Whoever hears that all its jobs have finished finds their plugins let go. */
    module_unref(tally.module, tally.count);
    defer_run();
    uint64_t backlog = owner_count_finished(tally.owner, tally.count);
    tally = (struct tally){
        .batch = backlog > TALLY_BACKLOG ? TALLY_BATCH : 1,
        .batch_for = tally.owner,
    };
}

HOT_PATH OWN_PATH void worker_job_ended(struct job *job)
{
    struct outcome *outcome = &job->outcome;
    if (outcome->fault && outcome->fault->state == PHL_ERROR)
        owner_keep_error(job->owner, outcome);
    if (tally.module != job->kernel->module)
        worker_pause();
    tally.owner = job->owner;
    tally.module = job->kernel->module;
    tally.count++;

    if (job->flags & PHL_DETACHED) {
        outcome_unref(outcome);
    } else {
        struct outcome **slot = &worker.history[worker.oldest++ % LIMIT_HISTORY];
        outcome_unref(*slot);
        *slot = outcome;
        __builtin_prefetch(worker.history[(worker.oldest + 1) % LIMIT_HISTORY], 1);
    }
    if (tally.count >= tally.batch || tally.batch_for != tally.owner)
        worker_pause();
}
