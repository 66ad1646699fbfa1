/* Ids of outcomes. They are handed out in blocks, so that taking one touches nothing shared. */
#pragma once

#include "daemon/core/hints.h"

#include <phalanstery/job.h>

/* All zeros is an empty block. The ids from one block, refills included, only rise. */
struct id_block {
    phl_id next, end;
};

/* Sets the first id. The daemon passes the time in nanoseconds, which outruns any earlier run. */
void ids_start_at(phl_id first);

void id_block_refill(struct id_block *block);

static inline phl_id id_take(struct id_block *block)
{
    if (unlikely(block->next == block->end))
        id_block_refill(block);
    return block->next++;
}
