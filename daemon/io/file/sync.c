/* Like a transfer, such a job waits for the operation that is under way, even after a cancel. */
#include "daemon/io/file/sync.h"

#include "daemon/io/file/queue.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/scope.h"

#include <errno.h>
#include <string.h>

struct sync {
    struct file *file;
    struct outcome *op;   /* the operation that is under way, or NULL */
    enum io_op_kind kind; /* of the latest operation */
};

/* Fails the job with this cause. Takes over the error. */
static phl_step fail(struct job *job, struct error *error)
{
    const struct sync *sync = job_state_block(job);
    const char *verb = sync->kind == IO_OP_SYNC ? "sync" : "close";
    job_fail(job,
             outcome_error(&job->outcome, error->code, "cannot %s %s, so writes may be lost: %s",
                           verb, sync->file->kind.noun, error->message));
    error_unref(error);
    return PHL_ERROR;
}

static phl_step start_op(struct job *job, struct sync *sync, enum io_op_kind kind)
{
    struct io_op op = {sync->file->fd, .kind = kind};
    sync->kind = kind;
    sync->op = scope_of(job) ? file_start_op(sync->file, &op, scope_future_spec(job)) : NULL;
    if (!sync->op)
        return fail(job, error_new(-ENOMEM, "the daemon is out of memory or threads"));
    scope_add(job_scope(job), outcome_ref(sync->op));
    return job_await_outcome(job, sync->op);
}

static phl_step flush_if_needed(struct job *job, struct sync *sync)
{
    return sync->file->needs_flush && sync->file->kind.regular ? start_op(job, sync, IO_OP_FLUSH)
                                                               : PHL_DONE;
}

/* Linux may report an error only once, so one that comes after a cancel becomes a late error. */
static phl_step account_for_op(struct job *job, struct sync *sync)
{
    int result = (int)io_op_result(sync->op);
    if (io_op_was_abandoned(sync->op))
        file_ref(sync->file); /* Linux may use it until the daemon exits */
    outcome_unref(sync->op);
    sync->op = NULL;
    bool was_made = result != -ECANCELED;
    if (was_made && sync->kind == IO_OP_FLUSH && result != -EMFILE)
        sync->file->needs_flush = false;
    if (was_made && result < 0)
        return fail(job, error_from_code(result));
    if (outcome_state(&job->outcome) != PHL_PENDING)
        return PHL_CANCELED;
    return was_made ? flush_if_needed(job, sync) : start_op(job, sync, sync->kind);
}

static phl_step sync_step(struct job *job)
{
    struct sync *sync = job_state_block(job);
    if (sync->op && !(outcome_word(sync->op) & OUTCOME_STOPPED))
        return job_await_outcome(job, sync->op);
    if (sync->op)
        return account_for_op(job, sync);
    if (job->kernel == &sync_kernel && sync->file->kind.can_sync)
        return start_op(job, sync, IO_OP_SYNC);
    return flush_if_needed(job, sync);
}

static void sync_dispose(struct job *job)
{
    struct sync *sync = job_state_block(job);
    file_unref(sync->file);
}

const struct kernel sync_kernel = {
    .name = "builtin.sync",
    .step = sync_step,
    .dispose = sync_dispose,
    .def.state_size = sizeof(struct sync),
};

const struct kernel flush_kernel = {
    .name = "builtin.flush",
    .step = sync_step,
    .dispose = sync_dispose,
    .def.state_size = sizeof(struct sync),
};

void sync_set_file(struct job *job, struct file *file)
{
    struct sync *sync = job_state_block(job);
    sync->file = file_ref(file);
}
