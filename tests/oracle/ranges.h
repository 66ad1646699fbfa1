/* The interpreter's ranges: what a job's children have done to each byte of a buffer. */
#pragma once

#include "tests/oracle/epochs.h"

struct ranges {
    struct queue first; /* the buffer's state when its first range was lent */
    struct queue bytes[MAX_BYTES];
    bool written[MAX_BYTES];
    int retired_at;
};

/* The code with which a child that names this range is refused, or 0. */
int range_error(const struct hold *lender, struct use use);

/* The view that the child gets. Its state will be in `queue`, from ranges_lend() on. */
struct view view_range(const struct hold *lender, struct use use, struct queue *queue);

/* `room` is where the lender's ranges are kept, if this is its first. */
void ranges_lend(struct inquiry *inquiry, struct hold *lender, struct ranges *room, struct use use,
                 struct queue *queue);

/* Follows the child's end. */
void ranges_return(struct hold *lender, struct use use, const struct queue *queue);

/* Precedes any use of the lender as a whole. */
void ranges_close(struct inquiry *inquiry, struct hold *lender);
