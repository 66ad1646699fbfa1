#include "daemon/base/id.h"

#include "daemon/base/lock.h"

#include <stdatomic.h>

enum {
    MEMBER_RANGES = 48 /* they hold more ids than a process can use */
};

static phl_id (*source)(void);

static _Atomic phl_id unclaimed = 1;

/* Members' blocks come from ranges, of which each is twice as long as the one before. */
static struct {
    struct lock lock;
    unsigned count;
    phl_id first[MEMBER_RANGES];
    struct id_block left;
} members;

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

static struct id_block block_from(phl_id first)
{
    return (struct id_block){first, first + BLOCK_IDS};
}

COLD_PATH void id_block_refill(struct id_block *block, struct id_filter *taken)
{
    *block = block_from(source ? source() : ids_claim(BLOCK_IDS));
    id_filter_add(taken, block->next);
    id_filter_add(taken, block->end - 1);
}

static uint64_t range_size(unsigned index)
{
    return (uint64_t)BLOCK_IDS << index;
}

COLD_PATH void id_block_refill_for_members(struct id_block *block)
{
    if (source) {
        *block = block_from(source());
        return;
    }
    lock_take(&members.lock);
    if (members.left.next == members.left.end) {
        uint64_t size = range_size(members.count);
        phl_id first = members.first[members.count++] = ids_claim(size);
        members.left = (struct id_block){first, first + size};
    }
    *block = block_from(members.left.next);
    members.left.next = block->end;
    lock_drop(&members.lock);
}

bool id_may_be_members(phl_id id)
{
    bool found = source;
    lock_take(&members.lock);
    for (unsigned i = 0; i < members.count; i++)
        found |= id - members.first[i] < range_size(i) && id < members.left.next;
    lock_drop(&members.lock);
    return found;
}
