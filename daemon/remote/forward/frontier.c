#include "daemon/remote/forward/frontier.h"

#include "daemon/runtime/job/wait_count.h"
#include "daemon/runtime/plugin/plugin.h"
#include "daemon/runtime/value/epoch.h"

#include <stdlib.h>

enum {
    FIRST_READERS = 2,
    TICKETS_PASSED = 64, /* at most, in looking for the next one that has not been forwarded */
};

/* Names a job, which is in the slot for as long as the slot has that sequence. */
struct slot_ref {
    struct window_slot *slot;
    uint64_t sequence;
};

struct frontier {
    uint64_t host; /* the number of the host that has these jobs, or 0 if it is invalid */
    uint32_t epoch;
    uint32_t readers_seen;
    uint32_t reader_count, reader_capacity; /* some that have left may have been dropped */
    struct slot_ref writer;
    struct slot_ref readers[];
};

static bool is_present(struct slot_ref ref)
{
    return ref.slot && ref.slot->sequence == ref.sequence && ref.slot->job;
}

static bool has_one_ticket(const struct buffer *buffer)
{
    return buffer->state != BUFFER_CLOSED && !buffer->parts && !(buffer->mode & PHL_LAZY);
}

static uint32_t epoch_of(uint64_t stamp)
{
    return (uint32_t)stamp_epoch(stamp);
}

/* Covering */

struct search {
    struct host *host;
    uint64_t sequence; /* that the job will have */
    struct predecessors *found;
};

static bool add(struct search *search, struct window_slot *slot)
{
    if (slot->successor == search->sequence)
        return true;
    if (unlikely(search->found->count == PREDECESSORS_MAX))
        return false;
    slot->successor = search->sequence;
    search->found->records[search->found->count++] = slot->record_number;
    return true;
}

/* A job that has left its slot ended as done, or else the frontier would have been cleared. */
static bool add_if_present(struct search *search, struct slot_ref ref)
{
    return !is_present(ref) || add(search, ref.slot);
}

static bool covers_ticket(struct search *search, const struct ticket *ticket)
{
    uint64_t stamp = ticket_stamp(ticket);
    if ((stamp & STAMP_STATE) != PHL_QUEUED)
        return true;
    const struct frontier *frontier = ticket->queue->frontier;
    bool writes = stamp & STAMP_WRITES;
    if (!frontier || frontier->host != search->host->number ||
        frontier->epoch != epoch_of(stamp - ((uint64_t)writes << STAMP_EPOCH_SHIFT)) ||
        (writes && frontier->readers_seen != ticket->readers_ahead))
        return false;
    if (!writes || frontier->readers_seen == 0)
        return add_if_present(search, frontier->writer);
    for (size_t i = 0; i < frontier->reader_count; i++)
        if (!add_if_present(search, frontier->readers[i]))
            return false;
    return true;
}

/*
 * The buffer must also be usable as it is now. If a predecessor changes that, by failing or by a
 * resize, the job is handed back (window.h).
 */
static bool covers_buffer(struct search *search, struct buffer *buffer)
{
    if (!has_one_ticket(buffer))
        return false;
    struct queue *queue = buffer->ticket.queue;
    lock_take(&queue->lock);
    bool covered = covers_ticket(search, &buffer->ticket);
    lock_drop(&queue->lock);
    return covered && !queue->error && buffer_has_its_bytes(buffer);
}

static bool covers_dependency(struct search *search, struct outcome *on)
{
    uint32_t word = outcome_lock(on);
    struct window_slot *slot = word & OUTCOME_FORWARDED ? slot_of(job_of(on)) : NULL;
    bool is_here = slot && slot->host == search->host;
    outcome_unlock(on, word);
    if (word & OUTCOME_STATE)
        return (word & OUTCOME_STATE) == PHL_DONE;
    return is_here && slot->record && !slot->refuses_successors && add(search, slot);
}

bool frontier_covers(struct host *host, struct job *job, struct predecessors *predecessors)
{
    struct search search = {host, ++host->window.sequence, predecessors};
    predecessors->count = 0;
    for (size_t i = 0; i < job->access_count; i++)
        if (!covers_buffer(&search, &job_buffers(job)[i]))
            return false;
    for (size_t i = 0; i < job->after_count; i++)
        if (!covers_dependency(&search, job_dependencies(job)[i].on))
            return false;
    return true;
}

/* Advancing */

/* Drops the readers that have left, and grows the frontier unless it is then half empty. */
COLD_PATH static struct frontier *make_room(struct queue *queue)
{
    struct frontier *frontier = queue->frontier;
    uint32_t kept = 0;
    for (size_t i = 0; frontier && i < frontier->reader_count; i++)
        if (is_present(frontier->readers[i]))
            frontier->readers[kept++] = frontier->readers[i];
    uint32_t capacity = 2 * kept + FIRST_READERS;
    if (!frontier || capacity > frontier->reader_capacity) {
        struct frontier *larger =
            realloc(frontier, sizeof *frontier + capacity * sizeof *frontier->readers);
        if (!larger) {
            free(frontier);
            return queue->frontier = NULL;
        }
        if (!frontier)
            *larger = (struct frontier){0};
        frontier = queue->frontier = larger;
        frontier->reader_capacity = capacity;
    }
    frontier->reader_count = kept;
    return frontier;
}

static void note_ticket(struct window_slot *slot, const struct ticket *ticket)
{
    struct frontier *frontier = ticket->queue->frontier;
    if (unlikely(!frontier) && !(frontier = make_room(ticket->queue)))
        return;
    uint64_t stamp = ticket_stamp(ticket);
    struct slot_ref ref = {slot, slot->sequence};
    bool writes = stamp & STAMP_WRITES;
    if (writes || frontier->host != slot->host->number || frontier->epoch != epoch_of(stamp)) {
        bool is_granted = (stamp & STAMP_STATE) != PHL_QUEUED;
        frontier->host = writes || is_granted ? slot->host->number : 0;
        frontier->epoch = epoch_of(stamp);
        frontier->readers_seen = frontier->reader_count = 0;
        frontier->writer = writes ? ref : (struct slot_ref){0};
    }
    if (writes || (frontier->reader_count == frontier->reader_capacity &&
                   !(frontier = make_room(ticket->queue))))
        return;
    frontier->readers[frontier->reader_count++] = ref;
    frontier->readers_seen++;
}

struct followers {
    const struct plugin *plugin;
    struct task_list *taken;
};

/* This does not look at the job's kernel, which may have gone if the job has ended. */
static void take_if_follower(struct job *job, void *context)
{
    const struct followers *followers = context;
    const struct plugin *plugin = followers->plugin;
    if (job_is_parked(job) &&
        (uintptr_t)job->kernel - (uintptr_t)plugin->kernels <
            plugin->kernel_count * sizeof *plugin->kernels &&
        job_try_take(job))
        task_list_append(followers->taken, &job->task);
}

static void take_next_in_line(const struct ticket *ticket, struct followers *followers)
{
    struct work *next = ticket_is_queued(ticket) ? ticket->work.next : queue_first(ticket->queue);
    for (unsigned passed = 0; next && passed < TICKETS_PASSED; next = next->next, passed++) {
        struct outcome *holder = container_of(next, struct ticket, work)->holder;
        if (!outcome_is_job(holder))
            return;
        if (!(outcome_word(holder) & OUTCOME_FORWARDED)) {
            take_if_follower(job_of(holder), followers);
            return;
        }
    }
}

static void visit_tickets(struct window_slot *slot, struct task_list *taken, bool is_new)
{
    struct job *job = slot->job;
    struct followers followers = {plugin_of(job->kernel), taken};
    for (size_t i = 0; i < job->access_count; i++) {
        struct buffer *buffer = &job_buffers(job)[i];
        if (!has_one_ticket(buffer))
            continue;
        lock_take(&buffer->ticket.queue->lock);
        if (is_new)
            note_ticket(slot, &buffer->ticket);
        take_next_in_line(&buffer->ticket, &followers);
        lock_drop(&buffer->ticket.queue->lock);
    }
    job_visit_dependents(job, take_if_follower, &followers);
}

void frontier_advance(struct window_slot *slot, struct task_list *taken)
{
    visit_tickets(slot, taken, true);
}

void frontier_take_followers(struct window_slot *slot, struct task_list *taken)
{
    visit_tickets(slot, taken, false);
}

void frontier_forget(struct job *job)
{
    for (size_t i = 0; i < job->access_count; i++) {
        struct buffer *buffer = &job_buffers(job)[i];
        if (!has_one_ticket(buffer))
            continue;
        struct queue *queue = buffer->ticket.queue;
        lock_take(&queue->lock);
        if (queue->frontier)
            queue->frontier->host = 0;
        lock_drop(&queue->lock);
    }
}
