#include "daemon/core/id.h"

#include <stdatomic.h>

enum {
    BLOCK_IDS = 4096
};

static _Atomic phl_id unclaimed = 1;

void ids_start_at(phl_id first)
{
    atomic_store(&unclaimed, first);
}

void id_block_refill(struct id_block *block)
{
    block->next = atomic_fetch_add_explicit(&unclaimed, BLOCK_IDS, memory_order_relaxed);
    block->end = block->next + BLOCK_IDS;
}
