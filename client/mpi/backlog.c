#include "client/mpi/backlog.h"

#include "client/mpi/base/observer.h"

#include <glib.h>

struct pending {
    STAILQ_ENTRY(pending) link;
    struct observer observer;
    uint64_t step;
};

void backlog_init(struct backlog *backlog, phl_connection *connection, int rank)
{
    *backlog = (struct backlog){.connection = connection, .rank = rank};
    STAILQ_INIT(&backlog->jobs);
}

int backlog_add(struct backlog *backlog, phl_outcome outcome, uint64_t step)
{
    struct pending *job = g_new(struct pending, 1);
    *job = (struct pending){.observer.outcome = outcome, .step = step};
    int error = observer_start(&job->observer, backlog->connection);
    if (error < 0) {
        observer_deinit(&job->observer);
        g_free(job);
        return error;
    }
    STAILQ_INSERT_TAIL(&backlog->jobs, job, link);
    backlog->count++;
    return 0;
}

/* A cancel is left to phl_finish(), which knows whether the program has asked for it. */
static void note_end(struct backlog *backlog, const struct pending *job)
{
    if (job->step && backlog->failure.code)
        return;
    g_autofree struct rank_error *failure =
        observer_error(&job->observer, backlog->connection, backlog->rank);
    if (!failure || failure->canceled)
        return;
    if (job->step) {
        backlog->failure = *failure;
        backlog->failed_step = job->step;
    } else {
        (void)phl_poll(job->observer.outcome); /* so that phl_finish() does not report it */
    }
}

void backlog_await(struct backlog *backlog, size_t limit)
{
    for (; backlog->count >= limit; backlog->count--) {
        struct pending *job = STAILQ_FIRST(&backlog->jobs);
        (void)observer_wait(&job->observer, PHL_FOREVER);
        note_end(backlog, job);
        observer_deinit(&job->observer);
        STAILQ_REMOVE_HEAD(&backlog->jobs, link);
        g_free(job);
    }
}
