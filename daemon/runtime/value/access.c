#include "daemon/runtime/value/access.h"

#include "daemon/runtime/value/epoch.h"
#include "daemon/runtime/value/ranges.h"

#include <errno.h>
#include <stdlib.h>

enum {
    CLOSED_EARLY_COST = 512 /* a closed buffer in a queue keeps its holder and an error */
};

_Thread_local uint64_t parts_joined;

static struct ticket *ticket_at(struct buffer *buffer, size_t index)
{
    return index == 0 ? &buffer->ticket : &buffer->parts->tickets[index - 1];
}

/* The ticket whose turn decides when the holder has this part of the buffer to itself. */
static struct ticket *deciding_ticket(struct buffer *buffer, size_t index)
{
    return buffer->inner_queues ? &buffer->inner_queues[index].reclaim : ticket_at(buffer, index);
}

static size_t index_of(struct buffer *buffer, struct ticket *deciding)
{
    if (buffer->inner_queues)
        return (size_t)(container_of(deciding, struct inner_queue, reclaim) - buffer->inner_queues);
    return deciding == &buffer->ticket ? 0 : 1 + (size_t)(deciding - buffer->parts->tickets);
}

static void notify_holder(struct work *work)
{
    struct outcome *holder = container_of(work, struct ticket, work)->holder;
    holder->type->granted(holder);
}

/* Updates `last_holder` and `last_use`. Returns false if the holder would now wait for itself. */
static bool register_use(struct buffer *buffer, struct queue *queue, bool writes)
{
    bool again = queue->last_holder == buffer->ticket.holder->id;
    uint8_t before = queue->last_use;
    queue->last_holder = buffer->ticket.holder->id;
    queue->last_use = writes ? USE_WRITE : again ? USE_READS : USE_ONE_READ;
    if (!again)
        return true;
    if (!writes)
        return before != USE_WRITE;
    buffer->behind_read = true;
    return before == USE_ONE_READ && (buffer->mode & PHL_LAZY);
}

/*
 * Puts one of the buffer's tickets in a queue. Returns false if it would wait for its own holder.
 */
static bool join(struct buffer *buffer, size_t index, struct queue *queue, size_t *waits)
{
    struct ticket *ticket = ticket_at(buffer, index);
    bool lazy = buffer->mode & PHL_LAZY;
    bool writes = buffer_right(buffer) != PHL_READ;
    ticket->buffer = buffer;
    ticket->holder = buffer->ticket.holder;
    ticket->work.run = lazy ? NULL : notify_holder;
    bool fits = register_use(buffer, queue, writes);
    if (!queue_join(queue, ticket, writes) && !lazy)
        ++*waits;
    return fits;
}

enum {
    FALLBACKS = PHL_MAYBE | PHL_OR_CANCEL | PHL_RECOVER,
    MODE_BITS = PHL_RIGHT_MASK | FALLBACKS | PHL_LAZY,
};

static_assert(MODE_BITS <= UINT8_MAX, "struct buffer and struct view keep a mode in one byte");

static struct error *check_mode(const struct value *value, uint32_t mode)
{
    uint32_t fallback = mode & FALLBACKS;
    if (!(mode & PHL_RIGHT_MASK) || (mode & ~(uint32_t)MODE_BITS))
        return error_new(-EINVAL, "its mode is unknown");
    if (fallback & (fallback - 1))
        return error_new(-EINVAL, "its mode has more than one of maybe, or-cancel and recover");
    if (value->read_only && (mode & PHL_RIGHT_MASK) != PHL_READ)
        return error_new(-EPERM, "it writes through a read-only alias");
    return NULL;
}

/* Fills in a buffer that is about to join its queues. Returns false without memory. */
static bool prepare(struct buffer *buffer, struct outcome *holder, struct value *value,
                    uint32_t mode, struct partition *partition)
{
    debug_assert(buffer->state == BUFFER_CLOSED);
    if (partition) {
        buffer->parts = budget_alloc_anyway(&value->storage->budget,
                                            sizeof(struct part_tickets) +
                                                partition->count * sizeof(struct ticket));
        if (!buffer->parts)
            return false;
        buffer->parts->partition = partition_ref(partition);
    }
    buffer->ticket.holder = holder;
    buffer->value = value_ref(value);
    buffer->mode = (uint8_t)mode;
    buffer->state = BUFFER_QUEUED;
    return true;
}

static struct error *deadlock_unless(bool fits)
{
    if (fits)
        return NULL;
    return error_new(-EDEADLK,
                     "it would wait for an earlier access of the same job; a job has on one value "
                     "either reads, one write, or a read and then a lazy write");
}

static bool may_be_simple(const struct value *value)
{
    if (likely(value->kind == VALUE_PLAIN))
        return !value->partition;
    return value->kind == VALUE_PART && !value->partition->removed;
}

int buffer_enroll_simple(struct buffer *buffer, struct outcome *holder, struct value *value,
                         uint32_t mode, work_fn *granted)
{
    struct queue *queue = value->queue;
    if (unlikely(mode - PHL_READ >= PHL_RIGHT_MASK || !may_be_simple(value) ||
                 queue->last_holder == holder->id))
        return -1;
    bool writes = mode != PHL_READ;
    buffer->ticket.work.run = granted;
    buffer->ticket.queue = queue;
    buffer->ticket.buffer = buffer;
    buffer->ticket.holder = holder;
    buffer->value = value;
    buffer->mode = (uint8_t)mode;
    buffer->state = BUFFER_QUEUED;
    buffer->is_simple = true;
    lock_take(&queue->lock);
    queue->last_holder = holder->id;
    queue->last_use = writes ? USE_WRITE : USE_ONE_READ;
    if (queue->simple_count++ == 0)
        value_ref(value);
    bool waits = !queue_join_locked(&buffer->ticket, writes);
    lock_drop(&queue->lock);
    return waits;
}

OWN_PATH struct error *buffer_enroll(struct buffer *buffer, struct outcome *holder,
                                     struct value *value, uint32_t mode, size_t *waits)
{
    struct error *error = check_mode(value, mode);
    if (error)
        return error;
    bool in_part = value->queue != &value->base->own_queue;
    if (in_part && value->partition->removed)
        return error_new(-ESTALE, "it names a part whose partition was removed");
    struct partition *partition = in_part ? NULL : value->base->partition;
    if (!prepare(buffer, holder, value, mode, partition))
        return error_no_memory();

    parts_joined += buffer_parts_of(value);
    bool fits = join(buffer, 0, value->queue, waits);
    for (size_t i = 0; partition && i < partition->count; i++)
        fits &= join(buffer, 1 + i, &partition->parts[i].queue, waits);
    return deadlock_unless(fits);
}

static struct error *check_borrowing(const struct buffer *lender, size_t part, uint32_t mode)
{
    uint32_t right = mode & PHL_RIGHT_MASK;
    if (lender->state != BUFFER_HELD && lender->state != BUFFER_LENT)
        return error_new(-EBADF, "the parent does not hold that buffer");
    struct error *error = check_mode(lender->value, mode);
    if (error)
        return error;
    if (buffer_right(lender) == PHL_READ && right != PHL_READ)
        return error_new(-EPERM, "the parent may only read that buffer");
    if (buffer_right(lender) == PHL_OVERWRITE && right != PHL_OVERWRITE && !lender->replaced)
        return error_new(-EPERM, "the parent may only overwrite that buffer, and has not yet");
    if (part != BUFFER_WHOLE &&
        (lender->value->kind != VALUE_PLAIN || part + 1 >= buffer_ticket_count(lender)))
        return error_new(-EINVAL, "the parent's buffer has no such part");
    return NULL;
}

/* A parent that writes gives its buffer up at the spawn, which heals as a release would. */
static void begin_lending(struct buffer *lender)
{
    if (lender->state == BUFFER_HELD && buffer_right(lender) != PHL_READ) {
        if (epoch_is_healed_by(lender))
            epoch_heal(lender);
        lender->touched = false;
        lender->state = BUFFER_LENT;
    }
}

/* A lender that has them and is still held behaves like one that has none. */
static struct error *open_inner_queues(struct buffer *lender)
{
    if (!lender->inner_queues)
        lender->inner_queues = calloc(buffer_ticket_count(lender), sizeof *lender->inner_queues);
    return lender->inner_queues ? NULL : error_no_memory();
}

struct error *buffer_borrow(struct buffer *buffer, struct outcome *holder, struct buffer *lender,
                            size_t part, uint32_t mode, size_t *waits)
{
    struct error *error = check_borrowing(lender, part, mode);
    if (error || (error = open_inner_queues(lender)))
        return error;
    struct partition *partition = lender->parts ? lender->parts->partition : NULL;
    bool whole = part == BUFFER_WHOLE;
    struct value *view = whole ? NULL : value_part(lender->value, partition, part, &error);
    bool prepared = whole ? prepare(buffer, holder, lender->value, mode, partition)
                          : view && prepare(buffer, holder, view, mode, NULL);
    value_unref(view);
    if (!prepared)
        return error ? error : error_no_memory();
    begin_lending(lender);
    ranges_close(lender);

    bool fits = true;
    for (size_t i = 0; i < buffer_ticket_count(buffer); i++)
        fits &= join(buffer, i, &lender->inner_queues[whole ? i : 1 + part].queue, waits);
    return deadlock_unless(fits);
}

struct error *buffer_borrow_range(struct buffer *buffer, struct outcome *holder,
                                  struct buffer *lender, phl_range range, uint32_t mode,
                                  size_t *waits)
{
    struct error *error = check_borrowing(lender, BUFFER_WHOLE, mode);
    if (error || (error = range_check(lender->value, range)) || (error = open_inner_queues(lender)))
        return error;
    begin_lending(lender); /* first, since the ranges begin with the state that this leaves */
    bool fits = true;
    struct range_loan *loan =
        range_loan_new(lender, holder, range, (mode & PHL_RIGHT_MASK) != PHL_READ, &fits, &error);
    if (!loan)
        return error;
    struct value *view = range_loan_value(loan);
    prepare(buffer, holder, view, mode, NULL);
    join(buffer, 0, view->queue, waits);
    range_loan_start(loan);
    return fits ? NULL
                : error_new(-EDEADLK, "it would wait for an earlier access of the same job, whose "
                                      "bytes overlap its range");
}

/* Queues the holder of a lent buffer behind the children that have borrowed it. */
static void join_inner_queues(struct buffer *buffer)
{
    if (!buffer->inner_queues || buffer->state == BUFFER_RECLAIMING)
        return;
    ranges_close(buffer);
    for (size_t i = 0; i < buffer_ticket_count(buffer); i++) {
        struct inner_queue *inner = &buffer->inner_queues[i];
        inner->reclaim = (struct ticket){.buffer = buffer, .holder = buffer->ticket.holder};
        queue_join(&inner->queue, &inner->reclaim, true);
    }
    buffer->state = BUFFER_RECLAIMING;
}

size_t buffer_claim(struct buffer *buffer)
{
    size_t waits = 0;
    join_inner_queues(buffer);
    for (size_t i = 0; i < buffer_ticket_count(buffer); i++)
        waits += ticket_watch(deciding_ticket(buffer, i), notify_holder);
    return waits;
}

bool buffer_has_turn(struct buffer *buffer)
{
    struct inner_queue *inner = buffer->inner_queues;
    bool is_lent = buffer->state == BUFFER_LENT;
    if (buffer->state == BUFFER_HELD || buffer->state == BUFFER_DENIED)
        return true;
    if (is_lent && inner->ranges)
        return ranges_are_idle(inner->ranges);
    for (size_t i = 0; i < buffer_ticket_count(buffer); i++)
        if (is_lent ? !queue_is_empty(&inner[i].queue)
                    : ticket_is_queued(deciding_ticket(buffer, i)))
            return false;
    return true;
}

static bool is_waiting(const struct buffer *buffer)
{
    return buffer->state == BUFFER_QUEUED || buffer->state == BUFFER_RECLAIMING;
}

size_t buffer_withdraw(struct buffer *buffer)
{
    size_t withdrawn = 0;
    for (size_t i = 0; is_waiting(buffer) && i < buffer_ticket_count(buffer); i++)
        withdrawn += ticket_unwatch(deciding_ticket(buffer, i));
    return withdrawn;
}

struct error *buffer_accept(struct buffer *buffer)
{
    if (buffer->inner_queues) {
        free(buffer->inner_queues);
        buffer->inner_queues = NULL;
    }
    return epoch_check(buffer);
}

static void retire_ticket(struct buffer *buffer, size_t index, struct error *error)
{
    struct ticket *ticket = ticket_at(buffer, index);
    if (error && ticket_writes(ticket))
        epoch_mark(buffer, index, error);
    queue_leave(ticket);
}

/*
 * Only a split or a merge orders the accesses before it with those after it, which wait in other
 * queues. So none of its tickets may leave until all have had their turn.
 */
static bool retires_whole(const struct buffer *buffer)
{
    return buffer->splits || buffer->merges;
}

static void free_part_tickets(struct buffer *buffer)
{
    struct part_tickets *parts = buffer->parts;
    uint32_t word = outcome_lock(buffer->ticket.holder);
    buffer->parts = NULL;
    outcome_unlock(buffer->ticket.holder, word);
    partition_unref(parts->partition);
    budget_free(parts);
}

/* A buffer has no room for a struct charge, so this one is rebuilt from `closed_early`. */
static struct charge closed_early_charge(const struct buffer *buffer)
{
    return (struct charge){&buffer->value->storage->budget.meter,
                           buffer->closed_early ? CLOSED_EARLY_COST : 0};
}

/* Takes `count` off the open tickets of a closed buffer. The last one frees what the buffer has. */
static void count_retired(struct buffer *buffer, uint32_t count)
{
    if (atomic_fetch_sub_explicit(&buffer->open, count, memory_order_acq_rel) != count + 1)
        return;
    for (size_t i = 0; retires_whole(buffer) && i < buffer_ticket_count(buffer); i++)
        retire_ticket(buffer, i, buffer->error);
    if (buffer->parts)
        free_part_tickets(buffer);
    free(buffer->inner_queues);
    error_unref(buffer->error);
    struct charge charge = closed_early_charge(buffer);
    charge_release(&charge);
    value_unref(buffer->value);
    struct outcome *holder = buffer->ticket.holder;
    atomic_store_explicit(&buffer->open, 0, memory_order_release);
    outcome_unref(holder);
}

static void retire_in_turn(struct work *work)
{
    struct ticket *deciding = container_of(work, struct ticket, work);
    struct buffer *buffer = deciding->buffer;
    if (!retires_whole(buffer))
        retire_ticket(buffer, index_of(buffer, deciding), buffer->error);
    count_retired(buffer, 1);
}

/* Makes a simple buffer an ordinary one, since it may outlast its ticket. */
static void take_own_reference(struct buffer *buffer)
{
    struct queue *queue = buffer->ticket.queue;
    buffer->is_simple = false;
    lock_take(&queue->lock);
    if (--queue->simple_count > 0)
        value_ref(buffer->value);
    lock_drop(&queue->lock);
}

static void retire_simple(struct buffer *buffer)
{
    struct queue *queue = buffer->ticket.queue;
    buffer->state = BUFFER_CLOSED;
    lock_take(&queue->lock);
    queue_leave_locked(&buffer->ticket);
    bool last = --queue->simple_count == 0;
    lock_drop(&queue->lock);
    if (last)
        value_unref(buffer->value);
}

static void retire(struct buffer *buffer, struct error *error)
{
    if (buffer->is_simple)
        take_own_reference(buffer);
    if (buffer->state == BUFFER_HELD && !buffer->parts && !buffer->inner_queues) {
        buffer->state = BUFFER_CLOSED;
        retire_ticket(buffer, 0, error);
        value_unref(buffer->value);
        return;
    }
    join_inner_queues(buffer);
    uint32_t count = (uint32_t)buffer_ticket_count(buffer);
    uint32_t retired = 1;
    buffer->state = BUFFER_CLOSED;
    buffer->error = error_ref(error);
    atomic_store_explicit(&buffer->open, count + 2, memory_order_relaxed);
    outcome_ref(buffer->ticket.holder);
    for (size_t i = 0; i < count; i++) {
        if (ticket_watch(deciding_ticket(buffer, i), retire_in_turn))
            continue;
        if (!retires_whole(buffer))
            retire_ticket(buffer, i, error);
        retired++;
    }
    buffer->closed_early = retired <= count;
    if (buffer->closed_early)
        budget_overdraw(&buffer->value->storage->budget, &(struct charge){0},
                        closed_early_charge(buffer).amount);
    count_retired(buffer, retired);
}

OWN_PATH static void close_in_full(struct buffer *buffer, struct error *error)
{
    if (buffer->state == BUFFER_CLOSED)
        return;
    if (!error && buffer->state == BUFFER_HELD && epoch_is_healed_by(buffer))
        epoch_heal(buffer);
    retire(buffer, error);
}

void buffer_close(struct buffer *buffer, struct error *error)
{
    if (likely(buffer->is_simple && buffer->state == BUFFER_HELD &&
               !((uintptr_t)error | (uintptr_t)buffer->inner_queues |
                 (uintptr_t)buffer->ticket.queue->error)))
        retire_simple(buffer);
    else
        close_in_full(buffer, error);
}

void buffer_close_unused(struct buffer *buffer)
{
    if (buffer->state != BUFFER_CLOSED)
        retire(buffer, NULL);
}

bool buffer_overlaps(const struct buffer *one, const struct buffer *other)
{
    const struct value *base = one->value->base, *other_base = other->value->base;
    if (base != other_base)
        return base->original && base->original == other_base->original &&
               (one->parts || other->parts ||
                stamp_queue(base->own_queue.stamp) == stamp_queue(other_base->own_queue.stamp));
    return one->parts || other->parts || one->value->queue == other->value->queue;
}

/* Returns what is behind a ticket of ranges.h, if one has the turn. The caller holds the lock. */
static struct range_blocker read_holders(struct queue *queue, struct queue_holders *holders)
{
    const struct outcome *writer = queue->writer ? queue->writer->holder : NULL;
    *holders = (struct queue_holders){
        .noun = writer ? writer->type->noun : NULL,
        .writer = writer ? writer->id : 0,
        .readers = queue->readers,
        .queue = stamp_queue(queue->stamp),
    };
    return queue->writer && !writer ? ranges_blocker(queue->writer) : (struct range_blocker){0};
}

/* The ticket's buffer cannot retire meanwhile, so the inner queues of its lender last. */
static bool find_holders(struct ticket *ticket, struct queue_holders *holders)
{
    lock_take(&ticket->queue->lock);
    bool waits = ticket_is_queued(ticket) && ticket->work.run;
    struct range_blocker blocker = read_holders(ticket->queue, holders);
    lock_drop(&ticket->queue->lock);
    for (struct queue *queue; waits && (queue = blocker.queue);) {
        lock_take(&queue->lock);
        blocker = read_holders(queue, holders);
        lock_drop(&queue->lock);
    }
    if (blocker.child)
        *holders = (struct queue_holders){.noun = "job", .writer = blocker.child};
    return waits && (holders->noun || holders->readers > 0);
}

bool buffer_queue_holders(struct buffer *buffer, struct queue_holders *holders)
{
    for (size_t i = 0; is_waiting(buffer) && i < buffer_ticket_count(buffer); i++) {
        struct ticket *ticket = deciding_ticket(buffer, i);
        if (ticket_is_queued(ticket) && find_holders(ticket, holders))
            return true;
    }
    return false;
}
