#include "daemon/base/id.h"

#include "daemon/base/lock.h"

#include <stdatomic.h>

enum {
    KERNEL_RANGES = 48 /* they hold more ids than a process can use */
};

static phl_id (*source)(void);

static _Atomic phl_id unclaimed = 1;

/* The ranges that kernels' blocks come from. Each is twice as long as the one before. */
static struct {
    struct lock lock;
    unsigned count;
    phl_id first[KERNEL_RANGES];
    struct id_block left;
} kernel_ranges;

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

COLD_PATH void id_block_refill_for_kernel(struct id_block *block)
{
    if (source) {
        *block = block_from(source());
        return;
    }
    lock_take(&kernel_ranges.lock);
    if (kernel_ranges.left.next == kernel_ranges.left.end) {
        assert(kernel_ranges.count < KERNEL_RANGES);
        uint64_t size = range_size(kernel_ranges.count);
        phl_id first = kernel_ranges.first[kernel_ranges.count++] = ids_claim(size);
        kernel_ranges.left = (struct id_block){first, first + size};
    }
    *block = block_from(kernel_ranges.left.next);
    kernel_ranges.left.next = block->end;
    lock_drop(&kernel_ranges.lock);
}

bool id_may_be_members(phl_id id)
{
    bool found = source;
    lock_take(&kernel_ranges.lock);
    for (unsigned i = 0; i < kernel_ranges.count; i++)
        found |= id - kernel_ranges.first[i] < range_size(i) && id < kernel_ranges.left.next;
    lock_drop(&kernel_ranges.lock);
    return found;
}
