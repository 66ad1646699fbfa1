#include "daemon/inspect/links.h"

#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/job/wait_count.h"
#include "daemon/runtime/outcome/composite.h"
#include "daemon/runtime/value/lease.h"

#include <phalanstery/inspect.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    BLOCKERS_EXPLAINED = 4
};

static void add_after(struct links *links, const struct dependency *dependency)
{
    phl_id id = atomic_load_explicit(&dependency->id, memory_order_relaxed);
    if (id && links->after_count++ < LINKS_MAX)
        links->after[links->after_count - 1] = id;
}

static void add_blocker(struct links *links, struct blocker blocker)
{
    if (links->blocker_count++ < LINKS_MAX)
        links->blockers[links->blocker_count - 1] = blocker;
}

static void add_ticket(struct links *links, size_t access, const struct ticket *ticket,
                       bool released)
{
    uint64_t stamp = atomic_load_explicit(&ticket->stamp, memory_order_relaxed);
    if (stamp && links->ticket_count++ < LINKS_MAX)
        links->tickets[links->ticket_count - 1] =
            (struct ticket_info){stamp, (uint32_t)access, released};
}

/* The states of the buffers may be read only by the thread that controls their holder. */
static void add_tickets(struct links *links, struct outcome *holder, struct buffer *buffers,
                        size_t count, bool is_controlled)
{
    uint32_t word = outcome_lock(holder);
    for (size_t i = 0; i < count; i++) {
        /* A buffer is filled in before its first ticket joins. The lock keeps its parts. */
        if (!atomic_load_explicit(&buffers[i].ticket.stamp, memory_order_acquire))
            continue;
        bool released = is_controlled && buffers[i].state == BUFFER_CLOSED;
        add_ticket(links, i, &buffers[i].ticket, released);
        size_t parts = buffer_ticket_count(&buffers[i]) - 1;
        for (size_t part = 0; part < parts && links->ticket_count <= LINKS_MAX; part++)
            add_ticket(links, i, &buffers[i].parts->tickets[part], released);
    }
    outcome_unlock(holder, word);
}

static void block_by_outcome(struct links *links, struct outcome *on, bool until_stopped)
{
    links->effort++;
    if (!(outcome_word(on) & (until_stopped ? OUTCOME_STOPPED : OUTCOME_STATE)))
        add_blocker(links, (struct blocker){.by = PHL_BY_OUTCOME,
                                            .subject = on->id,
                                            .holders.noun = on->type->noun});
}

static void block_by_buffer(struct links *links, struct buffer *buffer, size_t access)
{
    struct queue_holders holders;
    links->effort += buffer->state == BUFFER_CLOSED ? 1 : buffer_ticket_count(buffer);
    if (!buffer_queue_holders(buffer, &holders))
        return;
    /* Each range has a queue of its own, so no ticket would lead to the child that is ahead. */
    add_blocker(links,
                (struct blocker){holders.queue ? PHL_BY_QUEUE : PHL_BY_OUTCOME, (uint32_t)access,
                                 holders.queue ? holders.queue : holders.writer, holders});
}

static void collect_blockers(struct links *links, struct job *job)
{
    uint64_t children = job_children_awaited(job);
    for (size_t i = 0; job_is_unstarted(job) && i < job->after_count; i++)
        if (job_dependencies(job)[i].on)
            block_by_outcome(links, job_dependencies(job)[i].on, job->flags & PHL_RUN_ANYWAY);
    if (job->wait == WAIT_CHILD || job->wait == WAIT_OUTCOME)
        block_by_outcome(links, job_scope(job)->awaited.on, true);
    const struct selector *selector = job->wait == WAIT_ANY ? job_scope(job)->selector : NULL;
    for (size_t i = 0; selector && i < selector->count && links->blocker_count <= LINKS_MAX; i++)
        block_by_outcome(links, selector->members[i].on, true);
    links->needs_any = selector && links->blocker_count > 1;
    for (size_t i = 0; i < job->access_count; i++)
        block_by_buffer(links, &job_buffers(job)[i], i);
    for (size_t i = 0; job_scope(job) && i < job_scope(job)->created_count; i++)
        block_by_buffer(links, job_scope(job)->created[i].buffer, job_scope(job)->created[i].index);
    if (children > 0)
        add_blocker(links, (struct blocker){.by = PHL_BY_CHILDREN, .subject = children});
    if (atomic_load(&job->is_paused))
        add_blocker(links, (struct blocker){.by = PHL_BY_PAUSE});
}

static void clear(struct links *links)
{
    links->after_count = links->ticket_count = links->blocker_count = links->effort = 0;
    links->needs_any = false;
}

static void collect_job(struct links *links, struct job *job, bool all, bool is_controlled)
{
    if (is_controlled)
        collect_blockers(links, job);
    for (size_t i = 0; all && i < job->after_count; i++)
        add_after(links, &job_dependencies(job)[i]);
    if (all)
        add_tickets(links, &job->outcome, job_buffers(job), job->access_count, is_controlled);
}

void links_collect_controlled(struct links *links, struct job *job, bool all)
{
    clear(links);
    collect_job(links, job, all, true);
}

static void collect_any_job(struct links *links, struct job *job, bool all)
{
    bool is_controlled = !(outcome_word(&job->outcome) & OUTCOME_STOPPED) && job_try_take(job);
    collect_job(links, job, all, is_controlled);
    if (is_controlled)
        job_put_back(job);
}

static void collect_lease(struct links *links, struct lease *lease, bool all)
{
    lock_take(&lease->lock);
    if (outcome_state(&lease->future.outcome) == PHL_PENDING)
        block_by_buffer(links, &lease->buffer, 0);
    lock_drop(&lease->lock);
    if (all)
        add_tickets(links, &lease->future.outcome, &lease->buffer, 1, false);
}

static void collect_composite(struct links *links, struct outcome *outcome, bool all)
{
    size_t count = 0;
    uint32_t word = outcome_lock(outcome);
    const struct dependency *members =
        word & OUTCOME_STATE ? NULL : composite_members(outcome, &count);
    for (size_t i = 0; all && i < count && links->after_count <= LINKS_MAX; i++)
        add_after(links, &members[i]);
    /* If there are too many members to list, the last are the likeliest to be pending. */
    for (size_t i = count; i-- > 0 && links->blocker_count <= LINKS_MAX;)
        block_by_outcome(links, members[i].on, outcome->type->kind == PHL_KIND_STOP);
    outcome_unlock(outcome, word);
}

void links_collect(struct links *links, struct outcome *outcome, bool all)
{
    uint32_t kind = outcome->type->kind;
    clear(links);
    if (outcome_is_job(outcome))
        collect_any_job(links, job_of(outcome), all);
    else if (kind == PHL_KIND_BUFFER)
        collect_lease(links, lease_of(outcome), all);
    else if (kind == PHL_KIND_ALL || kind == PHL_KIND_ANY || kind == PHL_KIND_STOP)
        collect_composite(links, outcome, all);
}

static int format_blocker(const struct blocker *blocker, char *text, size_t size)
{
    const struct queue_holders *holders = &blocker->holders;
    if (blocker->by == PHL_BY_PAUSE)
        return snprintf(text, size, "the daemon to be resumed");
    if (blocker->by == PHL_BY_CHILDREN)
        return snprintf(text, size, "%" PRIu64 " %s", blocker->subject,
                        blocker->subject == 1 ? "child" : "children");
    if (blocker->by == PHL_BY_OUTCOME && !holders->writer)
        return snprintf(text, size, "%s %016" PRIx64, holders->noun, blocker->subject);
    if (holders->noun)
        return snprintf(text, size, "buffer %" PRIu32 ", behind %s %016" PRIx64, blocker->access,
                        holders->noun, holders->writer);
    return snprintf(text, size, "buffer %" PRIu32 ", behind %" PRIu32 " %s", blocker->access,
                    holders->readers, holders->readers == 1 ? "reader" : "readers");
}

void links_explain(const struct links *links, char *text, size_t size)
{
    size_t count = links->blocker_count;
    size_t used = (size_t)snprintf(text, size, "%s", links->needs_any ? "any of: " : "");
    for (size_t i = 0; i < count && i < BLOCKERS_EXPLAINED && used + sizeof "; " < size; i++) {
        if (i > 0)
            used += (size_t)snprintf(text + used, size - used, "; ");
        used += (size_t)format_blocker(&links->blockers[i], text + used, size - used);
    }
    if (count > BLOCKERS_EXPLAINED && used < size)
        (void)snprintf(text + used, size - used, "; and %s%zu more",
                       count > LINKS_MAX ? "over " : "", links_present(count) - BLOCKERS_EXPLAINED);
}
