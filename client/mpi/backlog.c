#include "client/mpi/backlog.h"

#include "client/mpi/base/observer.h"

#include <glib.h>

struct pending {
    STAILQ_ENTRY(pending) link;
    struct peek peek;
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
    *job = (struct pending){.peek.outcome = outcome, .step = step};
    int error = peek_start(&job->peek, backlog->connection);
    if (error < 0) {
        peek_deinit(&job->peek);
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
    g_autofree struct fault *fault = peek_fault(&job->peek, backlog->connection, backlog->rank);
    if (!fault || fault->canceled)
        return;
    if (job->step) {
        backlog->failure = *fault;
        backlog->failed_step = job->step;
    } else {
        (void)phl_poll(job->peek.outcome); /* so that phl_finish() does not report it */
    }
}

void backlog_await(struct backlog *backlog, size_t limit)
{
    for (; backlog->count >= limit; backlog->count--) {
        struct pending *job = STAILQ_FIRST(&backlog->jobs);
        (void)peek_wait(&job->peek, PHL_FOREVER);
        note_end(backlog, job);
        peek_deinit(&job->peek);
        STAILQ_REMOVE_HEAD(&backlog->jobs, link);
        g_free(job);
    }
}
