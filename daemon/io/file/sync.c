/* As a transfer does, such a job waits for the move that is under way, also after a cancel. */
#include "daemon/io/file/sync.h"

#include "daemon/io/file/queue.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/scope.h"

#include <errno.h>
#include <string.h>

struct sync {
    struct file *file;
    struct outcome *moving; /* or NULL */
    enum move_kind kind;    /* of that */
};

/* Takes over the error. */
static phl_step fail(struct job *job, struct error *error)
{
    const struct sync *sync = job_state_block(job);
    const char *deed = sync->kind == MOVE_SYNC ? "sync" : "close";
    job_fail(job,
             outcome_error(&job->outcome, error->code, "cannot %s %s, so writes may be lost: %s",
                           deed, sync->file->nature.noun, error->message));
    error_unref(error);
    return PHL_ERROR;
}

static phl_step start_move(struct job *job, struct sync *sync, enum move_kind kind)
{
    struct move move = {sync->file->fd, .kind = kind};
    sync->kind = kind;
    sync->moving = scope_of(job) ? file_start_move(sync->file, &move, scope_provenance(job)) : NULL;
    if (!sync->moving)
        return fail(job, error_new(-ENOMEM, "the daemon is out of memory or threads"));
    scope_add(job_scope(job), outcome_ref(sync->moving));
    return job_await_outcome(job, sync->moving);
}

static phl_step flush_if_needed(struct job *job, struct sync *sync)
{
    return sync->file->needs_flush && sync->file->nature.regular ? start_move(job, sync, MOVE_FLUSH)
                                                                 : PHL_DONE;
}

/* Linux may report an error only once, so one that comes after a cancel is still a late error. */
static phl_step account_for_move(struct job *job, struct sync *sync)
{
    int result = (int)move_result(sync->moving);
    if (move_was_abandoned(sync->moving))
        file_ref(sync->file); /* the system may use it until the daemon exits */
    outcome_unref(sync->moving);
    sync->moving = NULL;
    bool was_made = result != -ECANCELED;
    if (was_made && sync->kind == MOVE_FLUSH && result != -EMFILE)
        sync->file->needs_flush = false;
    if (was_made && result < 0)
        return fail(job, error_from_code(result));
    if (outcome_state(&job->outcome) != PHL_PENDING)
        return PHL_CANCELED;
    return was_made ? flush_if_needed(job, sync) : start_move(job, sync, sync->kind);
}

static phl_step sync_step(struct job *job)
{
    struct sync *sync = job_state_block(job);
    if (sync->moving && !(outcome_word(sync->moving) & OUTCOME_STOPPED))
        return job_await_outcome(job, sync->moving);
    if (sync->moving)
        return account_for_move(job, sync);
    if (job->kernel == &sync_kernel && sync->file->nature.can_sync)
        return start_move(job, sync, MOVE_SYNC);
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
