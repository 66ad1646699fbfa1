#include "tests/oracle/ranges.h"

#include <errno.h>

int range_error(const struct hold *lender, struct use use)
{
    if (lender->view.kind == VIEW_WHOLE)
        return 0;
    if (lender->view.shape.rows > 1)
        return -EINVAL;
    return use.offset + use.size > lender->view.shape.row_size ? -ERANGE : 0;
}

struct view view_range(const struct hold *lender, struct use use, struct queue *queue)
{
    int start = lender->view.kind == VIEW_WHOLE ? 0 : lender->view.shape.offset;
    return (struct view){.storage = lender->view.storage,
                         .kind = VIEW_RANGE,
                         .part = NONE,
                         .shape = {start + use.offset, 1, use.size, use.size},
                         .queue = queue,
                         .lender = lender};
}

static struct fault worse(struct fault earlier, struct fault other)
{
    bool outranks = fault_state(earlier) == PHL_CANCELED && fault_state(other) == PHL_ERROR;
    return !earlier.code || outranks ? other : earlier;
}

void ranges_lend(struct inquiry *inquiry, struct hold *lender, struct ranges *room, struct use use,
                 struct queue *queue)
{
    if (!lender->ranges) {
        *room = (struct ranges){.first = {view_mark(&lender->view), hold_turn(lender), 0}};
        for (int i = 0; i < MAX_BYTES; i++)
            room->bytes[i] = room->first;
        lender->ranges = room;
    }
    *queue = room->first;
    for (int i = use.offset; i < use.offset + use.size; i++) {
        if (room->written[i])
            tally(inquiry, HIT_RANGE_OVERLAPPED);
        queue->mark = worse(i == use.offset ? (struct fault){0} : queue->mark, room->bytes[i].mark);
        queue->written_at = later(queue->written_at, room->bytes[i].written_at);
        queue->read_at = later(queue->read_at, room->bytes[i].read_at);
    }
}

void ranges_return(struct hold *lender, struct use use, const struct queue *queue)
{
    struct ranges *ranges = lender->ranges;
    bool writes = right_of(use.mode) != PHL_READ;
    if (!hold_writes(lender))
        return;
    for (int i = use.offset; i < use.offset + use.size; i++) {
        if (writes)
            ranges->bytes[i] = *queue;
        ranges->written[i] |= writes;
    }
    ranges->retired_at = later(ranges->retired_at, later(queue->written_at, queue->read_at));
}

void ranges_close(struct inquiry *inquiry, struct hold *lender)
{
    const struct ranges *ranges = lender->ranges;
    struct fault worst = {0};
    lender->ranges = NULL;
    if (!ranges || !hold_writes(lender))
        return;
    for (int i = 0; i < MAX_BYTES; i++)
        if (ranges->written[i])
            worst = worse(worst, ranges->bytes[i].mark);
    if (worst.code) {
        tally(inquiry, HIT_RANGE_MARKED);
        view_set_mark(&lender->view, worst);
    }
    view_delay(&lender->view, ranges->retired_at);
}
