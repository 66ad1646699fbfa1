#include "client/mpi/backlog.h"

#include <glib.h>

struct pending {
    STAILQ_ENTRY(pending) link;
    phl_outcome outcome;
    uint64_t step;
};

void backlog_init(struct backlog *backlog, int rank)
{
    *backlog = (struct backlog){.rank = rank};
    STAILQ_INIT(&backlog->jobs);
}

void backlog_add(struct backlog *backlog, phl_outcome outcome, uint64_t step)
{
    struct pending *job = g_new(struct pending, 1);
    *job = (struct pending){.outcome = outcome, .step = step};
    STAILQ_INSERT_TAIL(&backlog->jobs, job, link);
    backlog->count++;
}

void backlog_await(struct backlog *backlog, size_t limit)
{
    for (; backlog->count >= limit; backlog->count--) {
        struct pending *job = STAILQ_FIRST(&backlog->jobs);
        int state = phl_wait(job->outcome, PHL_FOREVER);
        if (state != PHL_DONE && state != PHL_CANCELED && job->step && !backlog->failure.code) {
            backlog->failure = fault_of(backlog->rank, job->outcome);
            backlog->failed_step = job->step;
        }
        (void)phl_outcome_free(job->outcome);
        STAILQ_REMOVE_HEAD(&backlog->jobs, link);
        g_free(job);
    }
}
