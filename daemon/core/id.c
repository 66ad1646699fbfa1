#include "daemon/core/id.h"

#include <stdatomic.h>

static phl_id (*source)(void);

static _Atomic phl_id unclaimed = 1;

void ids_start_at(phl_id first)
{
    atomic_store(&unclaimed, first);
}

phl_id ids_claim(uint64_t count)
{
    return atomic_fetch_add_explicit(&unclaimed, count, memory_order_relaxed);
}

void ids_come_from(phl_id (*claim_block)(void))
{
    source = claim_block;
}

void id_block_refill(struct id_block *block)
{
    block->next = source ? source() : ids_claim(BLOCK_IDS);
    block->end = block->next + BLOCK_IDS;
}
