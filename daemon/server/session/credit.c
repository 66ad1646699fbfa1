#include "daemon/server/session/credit.h"

#include "daemon/runtime/outcome/outcome.h"
#include "daemon/runtime/value/value.h"

#include <sys/param.h>

enum {
    /* A unit pays for a value with its tag, or for a composite's list of so many members. */
    UNIT_BYTES = MAX(sizeof(struct value) + PHL_NAME_MAX + 1,
                     (CREDIT_UNIT_MEMBERS + 1) * sizeof(struct dependency)),
    /* A session gets enough to fill its ring, but only a share of the room that is left. */
    GRANT_BYTES_MAX = 2 * RING_BYTES,
    GRANT_UNITS_MAX = RING_BYTES / 128,
    SHARE = 8,
};

static struct budget *budget_of(const struct credit_pool *pool)
{
    return &store_storage(pool->store)->budget;
}

static size_t reserved_bytes(const struct credit_pool *pool)
{
    return atomic_load_explicit(&pool->credit_source.store_bytes, memory_order_relaxed);
}

static void set_reserved_bytes(struct credit_pool *pool, size_t bytes)
{
    atomic_store_explicit(&pool->credit_source.store_bytes, bytes, memory_order_relaxed);
    total_follow(&pool->counted, bytes);
}

/*
 * Subtracts an amount from the session's credit. The bytes stay reserved in the store, and the
 * caller gets the charge for the units.
 */
static struct charge unreserve(struct credit *credit, struct credit_amount amount)
{
    credit->reserved.bytes -= amount.bytes;
    credit->reserved.units -= amount.units;
    set_reserved_bytes(credit->pool, reserved_bytes(credit->pool) - amount.bytes);
    return charge_split(&credit->pool->units, (size_t)amount.units * UNIT_BYTES);
}

static void take_back(struct credit *credit, struct credit_amount amount)
{
    struct charge units = unreserve(credit, amount);
    store_refund(credit->pool->store, amount.bytes);
    charge_release(&units);
    if (credit->is_holder)
        LIST_REMOVE(credit, link);
    credit->is_holder = false;
}

static void revoke_all(struct credit_source *credit_source)
{
    struct credit_pool *pool = container_of(credit_source, struct credit_pool, credit_source);
    for (struct credit *credit; (credit = LIST_FIRST(&pool->holders));) {
        struct credit_amount unspent = credit_unpack(atomic_exchange(credit->shared, 0));
        take_back(credit, (struct credit_amount){MIN(unspent.bytes, credit->reserved.bytes),
                                                 MIN(unspent.units, credit->reserved.units)});
    }
}

void credit_pool_init(struct credit_pool *pool, struct store *store)
{
    *pool = (struct credit_pool){.credit_source.revoke = revoke_all, .store = store};
    budget_of(pool)->credit_source = &pool->credit_source;
    total_add_credit_source(&pool->credit_source);
}

static struct usage usage_of(const struct credit_pool *pool)
{
    return (struct usage){store_used(pool->store) - reserved_bytes(pool),
                          budget_used(budget_of(pool)) - pool->units.amount};
}

struct usage credit_pool_usage(struct credit_pool *pool)
{
    lock_take(&pool->credit_source.lock);
    struct usage usage = usage_of(pool);
    lock_drop(&pool->credit_source.lock);
    size_t pinned = store_pinned(pool->store);
    usage.store = MAX(usage.store, pinned);
    return usage;
}

/* The most that one session may hold now. */
static struct credit_amount allowance(const struct credit_pool *pool)
{
    struct usage usage = usage_of(pool);
    size_t memory_limit = limit_of(USER_MEMORY);
    size_t page_room = store_page_room(pool->store);
    size_t total_room = total_room_for_values();
    size_t store_room = store_capacity(pool->store) - usage.store;
    size_t memory_room = memory_limit - MIN(usage.memory, memory_limit);
    store_room = MIN(store_room, total_room);
    memory_room = MIN(memory_room, total_room);
    return (struct credit_amount){
        (uint32_t)MIN(MIN(store_room / SHARE, page_room), GRANT_BYTES_MAX),
        (uint32_t)MIN(memory_room / SHARE / UNIT_BYTES, GRANT_UNITS_MAX)};
}

/*
 * How much to add. It is 0 until half is spent, because each grant takes the word's cache line from
 * the client.
 */
static uint32_t shortfall(uint32_t reserved, uint32_t allowed)
{
    return reserved <= allowed / 2 ? allowed - reserved : 0;
}

/* Returns false if the credit of other sessions has taken the room. */
static bool top_up(struct credit *credit)
{
    struct credit_pool *pool = credit->pool;
    if (credit->reserved.bytes > GRANT_BYTES_MAX / 2 &&
        credit->reserved.units > GRANT_UNITS_MAX / 2)
        return true;
    struct credit_amount allowed = allowance(pool);
    struct credit_amount more = {shortfall(credit->reserved.bytes, allowed.bytes),
                                 shortfall(credit->reserved.units, allowed.units)};
    if (more.bytes == 0 && more.units == 0)
        return true;
    if (!store_reserve(pool->store, more.bytes))
        return false;
    if (!budget_reserve(budget_of(pool), &pool->units, (size_t)more.units * UNIT_BYTES)) {
        store_refund(pool->store, more.bytes);
        return false;
    }
    credit->reserved.bytes += more.bytes;
    credit->reserved.units += more.units;
    set_reserved_bytes(pool, reserved_bytes(pool) + more.bytes);
    if (!credit->is_holder)
        LIST_INSERT_HEAD(&pool->holders, credit, link);
    credit->is_holder = true;
    atomic_fetch_add(credit->shared, credit_pack(more));
    return true;
}

void credit_grant(struct credit *credit)
{
    struct credit_source *credit_source = &credit->pool->credit_source;
    if (!credit->shared)
        return;
    lock_take(&credit_source->lock);
    /* Idle sessions must not keep a busy one on the socket. */
    if (!top_up(credit)) {
        revoke_all(credit_source);
        top_up(credit);
    }
    lock_drop(&credit_source->lock);
}

bool credit_begin_spending(struct credit *credit, struct credit_amount cost)
{
    lock_take(&credit->pool->credit_source.lock);
    bool covered = credit_covers(credit->reserved, cost);
    if (covered) {
        budget_prepaid = unreserve(credit, cost);
        top_up(credit);
        store_prepaid = cost.bytes;
    }
    lock_drop(&credit->pool->credit_source.lock);
    return covered;
}

void credit_end_spending(struct credit *credit)
{
    if (store_prepaid > 0)
        store_refund(credit->pool->store, store_prepaid);
    store_prepaid = 0;
    charge_release(&budget_prepaid);
}

void credit_deinit(struct credit *credit)
{
    if (!credit->shared)
        return;
    lock_take(&credit->pool->credit_source.lock);
    atomic_store(credit->shared, 0);
    take_back(credit, credit->reserved);
    lock_drop(&credit->pool->credit_source.lock);
}
