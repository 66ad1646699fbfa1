/* Ids of outcomes. They are handed out in blocks, so that taking one touches nothing shared. */
#pragma once

#include "daemon/core/hints.h"

#include <phalanstery/job.h>

enum {
    BLOCK_IDS = 4096
};

/* All zeros is an empty block. The ids from one block, refills included, only rise. */
struct id_block {
    phl_id next, end;
};

/* Sets the first id. The daemon passes the time in nanoseconds, which outruns any earlier run. */
void ids_start_at(phl_id first);

/* The first of so many ids in a row. */
phl_id ids_claim(uint64_t count);

/* For a host, before it has threads: blocks come from this function, and not from ids_claim(). */
void ids_come_from(phl_id (*claim_block)(void));

void id_block_refill(struct id_block *block);

static inline phl_id id_take(struct id_block *block)
{
    if (unlikely(block->next == block->end))
        id_block_refill(block);
    return block->next++;
}
