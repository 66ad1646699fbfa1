#include "daemon/runtime/value/ranges.h"

#include "daemon/runtime/value/epoch.h"

#include <errno.h>
#include <search.h>
#include <string.h>
#include <sys/queue.h>

/* No range reaches this byte. A loan that needs no order counts as a read of it. */
#define UNUSED_BYTE (SIZE_MAX - 1)

/* A ticket of a loan. */
struct loan_ticket {
    struct ticket ticket;
    struct range_loan *loan;
    struct value *earlier; /* the view in whose queue it waits, with a reference; or NULL */
    bool inherits;         /* that was written, so its error is this loan's too */
};

/* It lies behind its view in one block, and so lasts as long as that. */
struct range_loan {
    struct range_set *set;
    TAILQ_ENTRY(range_loan) link;
    struct value *view;
    phl_id holder;
    struct loan_ticket opener, closer; /* in the view's queue */
    atomic_size_t waits;               /* for tickets, plus one until it is started */
    size_t count;
    struct loan_ticket tickets[];
};

/* Bytes that have the same last writer, and the same readers since. It refers to their views. */
struct segment {
    size_t begin, end;
    struct value *writer;
    struct value **readers;
    size_t reader_count, reader_capacity;
    bool is_inline;
};

/* It lies in the block of its origin. */
struct range_set {
    struct buffer *lender;
    bool writes;
    phl_id last_holder;
    void *segments; /* a tree for tsearch(), with no gaps from 0 to SIZE_MAX */
    size_t inline_count;
    struct segment inline_segments[4]; /* enough for two ranges and a gap between them */
    /* The first writer of all bytes, which is the lender. Its tickets are the set's place. */
    struct range_loan *origin;

    struct lock lock; /* guards the rest, and is taken after a queue's */
    TAILQ_HEAD(, range_loan) unfinished;
    bool is_closed;
};

static struct budget *budget_of(const struct buffer *lender)
{
    return &lender->value->storage->budget;
}

/* Segments */

static int compare_segments(const void *left, const void *right)
{
    const struct segment *one = left, *other = right;
    return one->end <= other->begin ? -1 : one->begin >= other->end;
}

static struct segment *segment_at(struct range_set *set, size_t offset)
{
    struct segment key = {.begin = offset, .end = offset + 1};
    return *(struct segment **)tfind(&key, &set->segments, compare_segments);
}

/* The next segment that begins before `end`, or NULL. */
static struct segment *segment_after(struct range_set *set, const struct segment *segment,
                                     size_t end)
{
    return segment->end < end ? segment_at(set, segment->end) : NULL;
}

static void segment_clear(struct segment *segment)
{
    value_unref(segment->writer);
    while (segment->reader_count > 0)
        value_unref(segment->readers[--segment->reader_count]);
}

static void segment_free(void *object)
{
    struct segment *segment = object;
    segment_clear(segment);
    budget_free(segment->readers);
    if (!segment->is_inline)
        budget_free(segment);
}

static struct segment *segment_new(struct range_set *set, struct error **error)
{
    if (set->inline_count == sizeof set->inline_segments / sizeof *set->inline_segments)
        return budget_alloc(budget_of(set->lender), sizeof(struct segment), error);
    set->inline_segments[set->inline_count].is_inline = true;
    return &set->inline_segments[set->inline_count++];
}

static void drop_retired_readers(struct segment *segment)
{
    size_t kept = 0;
    for (size_t i = 0; i < segment->reader_count; i++) {
        if (queue_is_empty(segment->readers[i]->queue))
            value_unref(segment->readers[i]);
        else
            segment->readers[kept++] = segment->readers[i];
    }
    segment->reader_count = kept;
}

/* Gives the segment a list with the readers of `from` and as much room again, but no references. */
static struct error *copy_readers(struct range_set *set, struct segment *segment,
                                  const struct segment *from)
{
    struct error *error = NULL;
    size_t count = from->reader_count, capacity = 2 * count + 2;
    struct value **readers =
        budget_alloc(budget_of(set->lender), capacity * sizeof(struct value *), &error);
    if (!readers)
        return error;
    if (count > 0)
        memcpy(readers, from->readers, count * sizeof(struct value *));
    budget_free(segment->readers);
    segment->readers = readers;
    segment->reader_count = count;
    segment->reader_capacity = capacity;
    return NULL;
}

static struct error *reserve_reader(struct range_set *set, struct segment *segment)
{
    if (segment->reader_count < segment->reader_capacity)
        return NULL;
    drop_retired_readers(segment);
    return copy_readers(set, segment, segment);
}

/* Makes a segment begin at `offset`. */
static struct error *split_at(struct range_set *set, size_t offset)
{
    struct segment *left = segment_at(set, offset);
    if (left->begin == offset)
        return NULL;
    struct error *error = NULL;
    struct segment *right = segment_new(set, &error);
    if (!right)
        return error;
    drop_retired_readers(left);
    if (left->reader_count > 0 && (error = copy_readers(set, right, left))) {
        segment_free(right);
        return error;
    }
    right->writer = value_ref(left->writer);
    for (size_t i = 0; i < right->reader_count; i++)
        value_ref(right->readers[i]);
    right->end = left->end;
    right->begin = left->end = offset;
    if (tsearch(right, &set->segments, compare_segments))
        return NULL;
    left->end = right->end;
    segment_free(right);
    return error_no_memory();
}

/* Makes one segment of those from `first` up to `end`. */
static void set_writer(struct range_set *set, struct segment *first, size_t end, struct value *view)
{
    for (struct segment *next; (next = segment_after(set, first, end));) {
        tdelete(next, &set->segments, compare_segments);
        first->end = next->end;
        segment_free(next);
    }
    segment_clear(first);
    first->writer = value_ref(view);
}

/* The end of a set, on whichever thread brings it about */

static void loan_free(struct range_loan *loan)
{
    for (size_t i = 0; i < loan->count; i++)
        value_unref(loan->tickets[i].earlier);
    value_unref(loan->view);
}

static struct error *worst_written(struct range_set *set)
{
    struct error *worst = NULL;
    for (struct segment *at = segment_at(set, 0); at; at = segment_after(set, at, SIZE_MAX))
        if (at->writer != set->origin->view && error_outranks(at->writer->queue->error, worst))
            worst = at->writer->queue->error;
    return worst;
}

static void set_end(struct range_set *set)
{
    struct range_loan *origin = set->origin;
    struct error *worst = worst_written(set);
    for (size_t i = 0; worst && i < origin->count; i++)
        epoch_mark(set->lender, i, worst);
    tdestroy(set->segments, segment_free);
    for (size_t i = 0; i < origin->count; i++)
        queue_leave(&origin->tickets[i].ticket);
    value_unref(origin->view);
}

/* Takes a loan off the set's list, or closes the set if that is NULL. */
static void set_count_down(struct range_set *set, struct range_loan *loan)
{
    lock_take(&set->lock);
    if (loan)
        TAILQ_REMOVE(&set->unfinished, loan, link);
    else
        set->is_closed = true;
    bool is_over = set->is_closed && TAILQ_EMPTY(&set->unfinished);
    bool is_origin = loan == set->origin;
    lock_drop(&set->lock);
    if (loan && !is_origin)
        loan_free(loan);
    if (is_over)
        set_end(set);
}

/* A loan's life */

static struct loan_ticket *loan_ticket_of(struct work *work)
{
    return container_of(work, struct loan_ticket, ticket.work);
}

static struct error *inherited_error(const struct range_loan *loan)
{
    struct error *worst = NULL;
    for (const struct loan_ticket *at = loan->tickets; at < loan->tickets + loan->count; at++)
        if (at->inherits && error_outranks(at->earlier->queue->error, worst))
            worst = at->earlier->queue->error;
    return worst;
}

static void loan_count_down(struct range_loan *loan)
{
    if (atomic_fetch_sub_explicit(&loan->waits, 1, memory_order_acq_rel) != 1)
        return;
    struct range_set *set = loan->set;
    bool is_origin = loan == set->origin;
    loan->view->queue->error =
        error_ref(is_origin ? epoch_worst_state(set->lender) : inherited_error(loan));
    if (loan->opener.loan)
        queue_leave(&loan->opener.ticket);
    if (is_origin)
        set_count_down(set, loan);
}

static void set_has_turn(struct work *work)
{
    loan_count_down(loan_ticket_of(work)->loan);
}

static void earlier_retired(struct work *work)
{
    queue_leave(&loan_ticket_of(work)->ticket);
    loan_count_down(loan_ticket_of(work)->loan);
}

static void holder_retired(struct work *work)
{
    struct range_loan *loan = loan_ticket_of(work)->loan;
    queue_leave(&loan->closer.ticket);
    set_count_down(loan->set, loan);
}

/* Puts a ticket in a queue, and calls `granted` at its turn, which may be at once. */
static void join(struct range_loan *loan, struct loan_ticket *place, struct queue *queue,
                 bool writes, work_fn *granted)
{
    place->loan = loan;
    place->ticket.work.run = granted;
    if (queue_join(queue, &place->ticket, writes) && granted)
        granted(&place->ticket.work);
}

/* Allocates a view and a loan with that many tickets. Without `set`, a new one follows those. */
static struct range_loan *loan_new(const struct buffer *lender, struct range_set *set,
                                   phl_range range, size_t tickets, struct error **error)
{
    const struct value *value = lender->value;
    size_t size = alignof(struct value) + sizeof(struct value) + sizeof(struct range_loan) +
                  tickets * sizeof(struct loan_ticket) + (set ? 0 : sizeof *set);
    char *block = budget_alloc(budget_of(lender), size, error);
    if (!block)
        return NULL;
    struct value *view = (struct value *)(block + -(uintptr_t)block % alignof(struct value));
    struct region region = {value->region.offset + range.offset, range.size, 1, range.size};
    value_init_range(view, value->base, region, block);
    struct range_loan *loan = (struct range_loan *)(view + 1);
    loan->view = view;
    loan->set = set ? set : (struct range_set *)(loan->tickets + tickets);
    atomic_init(&loan->waits, 1);
    return loan;
}

/* Follows the joining of its tickets. Most loans have had all their turns by then. */
static void loan_add(struct range_loan *loan)
{
    if (atomic_load_explicit(&loan->waits, memory_order_relaxed) > 1)
        join(loan, &loan->opener, loan->view->queue, true, NULL);
    lock_take(&loan->set->lock);
    TAILQ_INSERT_TAIL(&loan->set->unfinished, loan, link);
    lock_drop(&loan->set->lock);
}

/* Returns false if the earlier loan is to the same holder. */
static bool wait_for(struct range_loan *loan, struct value *earlier, bool inherits)
{
    struct loan_ticket *place = &loan->tickets[loan->count++];
    place->earlier = value_ref(earlier);
    place->inherits = inherits;
    if (queue_is_empty(earlier->queue))
        return true;
    atomic_fetch_add_explicit(&loan->waits, 1, memory_order_relaxed);
    join(loan, place, earlier->queue, true, earlier_retired);
    return earlier->queue->last_holder != loan->holder;
}

/* Opening a set */

static void set_take_place(struct range_set *set, const struct outcome *holder, bool *fits)
{
    struct range_loan *origin = set->origin;
    struct inner_queue *inner = set->lender->inner_queues;
    origin->count = buffer_ticket_count(set->lender);
    atomic_store_explicit(&origin->waits, 1 + origin->count, memory_order_relaxed);
    for (size_t i = 0; i < origin->count; i++) {
        *fits &= !set->writes || inner[i].queue.last_holder != holder->id;
        join(origin, &origin->tickets[i], &inner[i].queue, set->writes, set_has_turn);
    }
    loan_add(origin);
    loan_count_down(origin);
    inner->ranges = set;
}

static struct range_set *set_open(struct buffer *lender, const struct outcome *holder, bool *fits,
                                  struct error **error)
{
    struct range_loan *origin =
        loan_new(lender, NULL, (phl_range){0}, buffer_ticket_count(lender), error);
    if (!origin)
        return NULL;
    struct range_set *set = origin->set;
    set->lender = lender;
    set->writes = buffer_right(lender) != PHL_READ;
    TAILQ_INIT(&set->unfinished);
    set->origin = origin;
    struct segment *all = set->inline_segments;
    *all = (struct segment){.end = SIZE_MAX, .is_inline = true};
    set->inline_count = 1;
    if (!tsearch(all, &set->segments, compare_segments)) {
        loan_free(origin);
        return error_set(error, error_no_memory());
    }
    all->writer = value_ref(origin->view);
    set_take_place(set, holder, fits);
    return set;
}

/* Lending */

struct error *range_check(const struct value *value, phl_range range)
{
    size_t room = value->kind == VALUE_PLAIN ? UNUSED_BYTE : value->region.row_size;
    if (value->kind != VALUE_PLAIN && value->region.rows > 1)
        return error_new(-EINVAL, "a tile of several rows has no byte ranges to lend");
    if (range.offset > room || range.size > room - range.offset)
        return error_new(-ERANGE, "its range reaches past the end of the parent's buffer");
    return NULL;
}

/* Does all that can fail to the segments, and counts the loans that a new one will wait for. */
static struct error *prepare_segments(struct range_set *set, size_t begin, size_t end, bool writes,
                                      size_t *earlier)
{
    struct error *error = split_at(set, begin);
    if (!error && end < SIZE_MAX)
        error = split_at(set, end);
    for (struct segment *at = segment_at(set, begin); at && !error;
         at = segment_after(set, at, end)) {
        *earlier += 1 + (writes ? at->reader_count : 0);
        error = writes ? NULL : reserve_reader(set, at);
    }
    return error;
}

/* Has the loan wait for those before it, and records it for those after. Returns as wait_for(). */
static bool enter_segments(struct range_loan *loan, size_t begin, size_t end, bool writes)
{
    struct range_set *set = loan->set;
    struct segment *first = segment_at(set, begin);
    bool fits = true;
    for (struct segment *at = first; at; at = segment_after(set, at, end)) {
        fits &= wait_for(loan, at->writer, true);
        for (size_t i = 0; writes && i < at->reader_count; i++)
            fits &= wait_for(loan, at->readers[i], false);
        if (!writes)
            at->readers[at->reader_count++] = value_ref(loan->view);
    }
    if (writes)
        set_writer(set, first, end, loan->view);
    return fits;
}

struct range_loan *range_loan_new(struct buffer *lender, const struct outcome *holder,
                                  phl_range range, bool writes, bool *fits, struct error **error)
{
    /* Under a lender that reads, all loans read, and cutting its bytes up would only cost. */
    bool is_ordered = range.size > 0 && buffer_right(lender) != PHL_READ;
    size_t begin = is_ordered ? range.offset : UNUSED_BYTE;
    size_t end = is_ordered ? begin + range.size : SIZE_MAX;
    size_t earlier = 0;
    writes &= is_ordered;
    struct range_set *set = lender->inner_queues->ranges;
    if (!set && !(set = set_open(lender, holder, fits, error)))
        return NULL;
    if ((*error = prepare_segments(set, begin, end, writes, &earlier)))
        return NULL;
    struct range_loan *loan = loan_new(lender, set, range, earlier, error);
    if (!loan)
        return NULL;
    loan->holder = set->last_holder = holder->id;
    *fits &= enter_segments(loan, begin, end, writes);
    loan_add(loan);
    return loan;
}

struct value *range_loan_value(const struct range_loan *loan)
{
    return loan->view;
}

void range_loan_start(struct range_loan *loan)
{
    join(loan, &loan->closer, loan->view->queue, true, holder_retired);
    loan_count_down(loan);
}

void ranges_close(struct buffer *lender)
{
    struct inner_queue *inner = lender->inner_queues;
    struct range_set *set = inner->ranges;
    if (!set)
        return;
    inner->ranges = NULL;
    for (size_t i = 0; set->writes && i < set->origin->count; i++) {
        inner[i].queue.last_holder = set->last_holder;
        inner[i].queue.last_use = USE_WRITE;
    }
    set_count_down(set, NULL);
}

bool ranges_are_idle(struct range_set *set)
{
    lock_take(&set->lock);
    bool is_idle = TAILQ_EMPTY(&set->unfinished);
    lock_drop(&set->lock);
    return is_idle;
}

/* Looking at a wait */

/* A set may still be joining the inner queues. A ticket is filled in before it gets its stamp. */
static const struct loan_ticket *first_queued(const struct range_loan *loan)
{
    for (const struct loan_ticket *at = loan->tickets; at < loan->tickets + loan->count; at++)
        if (atomic_load_explicit(&at->ticket.stamp, memory_order_acquire) &&
            ticket_is_queued(&at->ticket))
            return at;
    return NULL;
}

static struct range_blocker blocker_of_set(struct range_set *set)
{
    const struct loan_ticket *place = first_queued(set->origin);
    if (place)
        return (struct range_blocker){.queue = place->ticket.queue};
    lock_take(&set->lock);
    phl_id oldest = TAILQ_EMPTY(&set->unfinished) ? 0 : TAILQ_FIRST(&set->unfinished)->holder;
    lock_drop(&set->lock);
    return (struct range_blocker){.child = oldest};
}

struct range_blocker ranges_blocker(struct ticket *ticket)
{
    struct range_loan *loan = loan_ticket_of(&ticket->work)->loan;
    struct range_loan *origin = loan->set->origin;
    if (loan == origin)
        return blocker_of_set(loan->set);
    const struct loan_ticket *place = first_queued(loan);
    if (place && place->earlier != origin->view)
        return (struct range_blocker){.child = place->earlier->queue->last_holder};
    place = first_queued(origin);
    return (struct range_blocker){.queue = place ? place->ticket.queue : NULL};
}
