#include "daemon/inspect/search.h"

#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/wait_count.h"
#include "daemon/runtime/slab/slab.h"

#include <phalanstery/inspect.h>

#include <assert.h>
#include <errno.h>

static_assert(offsetof(struct outcome, id) == SLAB_ID_OFFSET, "see slab.h");

static void visit_page(size_t *cursor, struct slab_search search, outcome_visitor *visit,
                       void *context)
{
    void *outcomes[SLAB_PAGE];
    size_t count = slab_collect(cursor, search, outcomes);
    for (size_t i = 0; i < count; i++) {
        visit(outcomes[i], context);
        outcome_unref(outcomes[i]);
    }
}

void search_visit_batch(size_t *cursor, outcome_visitor *visit, void *context)
{
    visit_page(cursor, (struct slab_search){0}, visit, context);
}

struct job_walk {
    job_visitor *visit;
    void *context;
};

static void visit_if_job(struct outcome *outcome, void *context)
{
    const struct job_walk *walk = context;
    if (outcome_is_job(outcome))
        walk->visit(job_of(outcome), walk->context);
}

static void visit_jobs(struct slab_search search, job_visitor *visit, void *context)
{
    size_t cursor = 0;
    do
        visit_page(&cursor, search, visit_if_job, &(struct job_walk){visit, context});
    while (cursor);
}

void search_visit(job_visitor *visit, void *context)
{
    visit_jobs((struct slab_search){0}, visit, context);
}

struct search {
    phl_id id;
    struct outcome *found;
};

static void match_id(struct outcome *outcome, void *context)
{
    struct search *search = context;
    if (outcome->id == search->id)
        search->found = outcome_ref(outcome);
}

struct outcome *search_find(phl_id id)
{
    struct search search = {id, outcome_find(id)};
    struct id_filter filter = {0};
    id_filter_add(&filter, id);
    /* The filters lack the ids of children, which are too many, and of the roots in a host. */
    struct slab_search narrowed = {id_may_be_members(id) ? NULL : &filter, id};
    size_t cursor = 0;
    for (bool more = id != 0; more && !search.found; more = cursor)
        visit_page(&cursor, narrowed, match_id, &search);
    return search.found;
}

struct cancel_request {
    const struct owner *owner;
    bool has_disconnected;
};

static void cancel_if_owned(struct job *job, void *context)
{
    const struct cancel_request *request = context;
    struct outcome *outcome = &job->outcome;
    if (job->task.owner != request->owner || job->parent ||
        outcome_state_stable(outcome) != PHL_PENDING)
        return;
    struct error *error =
        outcome_cancellation(outcome, owner_as_canceler(request->owner), "%s",
                             request->has_disconnected ? "the client that submitted it went away"
                                                       : "the daemon is stopping");
    if (error->origin == outcome->id) /* without memory it is a shared error */
        error->is_from_disconnect = request->has_disconnected;
    outcome_fail_with(outcome, error);
}

void search_cancel_jobs_of(struct owner *owner, bool has_disconnected)
{
    /* Detached jobs have the ids of those who submitted them. */
    struct slab_search search = {owner == &owner->user->detached ? NULL : &owner->ids_taken, 0};
    if (owner_unfinished(owner) > 0)
        visit_jobs(search, cancel_if_owned, &(struct cancel_request){owner, has_disconnected});
}

#define NO_RECORD error_new(-ENOENT, "no detached job has a record with that id")

static struct error *forget(struct job *job)
{
    if (!metadata_is_record(job))
        return NO_RECORD;
    if (job_phase(job) != PHL_ENDED)
        return error_new(-EBUSY, "the job has not ended");
    metadata_forget_record(job);
    outcome_unref(&job->outcome);
    return NULL;
}

struct error *search_forget(struct job *job)
{
    /* The owner of any other job may have gone. */
    if (!(job->flags & PHL_DETACHED) || job->parent_id)
        return NO_RECORD;
    struct user *user = job->task.owner->user;
    user_lock(user);
    struct error *error = forget(job);
    user_unlock(user);
    return error;
}
