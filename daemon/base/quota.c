#include "daemon/base/quota.h"

enum {
    BLOCK_MAX = 64,
    BLOCKS_IN_LIMIT = 4096,
};

_Thread_local struct quota_cache quota_cache;

static uint32_t block_size(uint64_t limit)
{
    return limit / BLOCKS_IN_LIMIT < BLOCK_MAX ? (uint32_t)(limit / BLOCKS_IN_LIMIT) : BLOCK_MAX;
}

static void give(struct quota *quota, uint32_t count)
{
    atomic_fetch_sub_explicit(&quota->taken, count, memory_order_relaxed);
    if (quota->report)
        quota->report();
}

/* Whether the limit "total" keeps a user with so many jobs from having more. */
static bool exceeds_total(uint64_t taken)
{
    return taken > GUARANTEED_JOBS && total_lacks_room(0);
}

void quota_return_credit(void)
{
    if (quota_cache.left > 0)
        give(quota_cache.quota, quota_cache.left);
    quota_cache = (struct quota_cache){0};
}

OWN_PATH bool quota_take_shared(struct quota *quota)
{
    quota_return_credit();
    uint64_t limit = limit_of(USER_JOBS);
    uint32_t block = block_size(limit);
    uint64_t taken = quota_taken(quota);
    uint32_t spare;
    do
        spare = taken + block < limit ? block : 0;
    while (!atomic_compare_exchange_weak_explicit(&quota->taken, &taken, taken + 1 + spare,
                                                  memory_order_relaxed, memory_order_relaxed));
    bool fits = quota->report ? quota->report() : taken < limit && !exceeds_total(taken);
    if (!fits && spare > 0) {
        give(quota, spare);
        spare = 0;
        fits = quota->report && quota->report();
    }
    quota_cache = (struct quota_cache){quota, spare, 2 * spare};
    return fits;
}

OWN_PATH void quota_give_shared(struct quota *quota)
{
    if (quota_cache.quota != quota)
        quota_return_credit();
    uint64_t limit = limit_of(USER_JOBS);
    /* The unit of a refused job is past the limit, and must not be used again. */
    bool fits = quota->report ? quota->report()
                              : quota_taken(quota) <= limit && !exceeds_total(quota_taken(quota));
    uint32_t block = fits ? block_size(limit) : 0;
    uint32_t held = quota_cache.left + 1;
    uint32_t kept = held < block ? held : block;
    give(quota, held - kept);
    quota_cache = (struct quota_cache){quota, kept, 2 * block};
}
