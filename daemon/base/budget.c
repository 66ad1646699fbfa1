#include "daemon/base/budget.h"

#include "daemon/base/worklist.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* The memory from budget_alloc() follows its own charge. */
struct allocation {
    struct charge charge;
    alignas(max_align_t) char bytes[];
};

_Thread_local struct charge budget_prepaid;

static void update_total(struct budget *budget)
{
    total_follow(&budget->counted, budget_used(budget));
}

static void changed(struct meter *meter)
{
    struct budget *budget = container_of(meter, struct budget, meter);
    update_total(budget);
    if (budget->report)
        budget->report();
}

void budget_init(struct budget *budget)
{
    *budget = (struct budget){.meter.changed = changed};
}

/* Adds bytes to a charge that are on the meter already. */
static void add_to_charge(struct budget *budget, struct charge *charge, size_t size)
{
    debug_assert(!charge->meter || charge->meter == &budget->meter);
    charge->meter = &budget->meter;
    charge->amount += size;
    update_total(budget);
}

struct error *budget_charge(struct budget *budget, struct charge *charge, size_t size)
{
    if (size > budget_prepaid.amount && budget_exceeds_total(budget, size) &&
        budget_used(budget) + size <= limit_of(USER_MEMORY))
        return error_at_limit(DAEMON_TOTAL);
    if (!credit_source_charge(budget->credit_source, &budget_prepaid.amount, &budget->meter.used,
                              size, limit_of(USER_MEMORY)))
        return error_at_limit(USER_MEMORY);
    add_to_charge(budget, charge, size);
    if (!budget->report || budget->report())
        return NULL;
    charge_set(charge, charge->amount - size);
    return error_at_limit(USER_MEMORY);
}

void budget_overdraw(struct budget *budget, struct charge *charge, size_t size)
{
    if (budget_used(budget) + size > limit_of(USER_MEMORY))
        credit_source_revoke(budget->credit_source);
    charge->meter = &budget->meter;
    charge_set(charge, charge->amount + size);
}

bool budget_reserve(struct budget *budget, struct charge *charge, size_t size)
{
    bool fits = charge_within(&budget->meter.used, size, limit_of(USER_MEMORY));
    if (fits)
        add_to_charge(budget, charge, size);
    return fits;
}

/* Takes over the charge, and releases it if there is no memory. */
static void *alloc_charged(struct charge charge, size_t size)
{
    /* A host has glibc's allocator, whose calloc() does not use the thread's cache. */
    bool is_small = size <= 1024;
    struct allocation *allocation =
        is_small ? malloc(sizeof *allocation + size) : calloc(1, sizeof *allocation + size);
    if (!allocation) {
        charge_release(&charge);
        return NULL;
    }
    allocation->charge = charge;
    return is_small ? memset(allocation->bytes, 0, size) : allocation->bytes;
}

void *budget_alloc_for(struct budget *budget, size_t size, size_t cost, struct error **error)
{
    struct charge charge = {0};
    struct error *at_limit = budget_charge(budget, &charge, cost);
    if (at_limit)
        return error_set(error, at_limit);
    void *memory = alloc_charged(charge, size);
    return memory ? memory : error_set(error, error_no_memory());
}

void *budget_alloc(struct budget *budget, size_t size, struct error **error)
{
    return budget_alloc_for(budget, size, sizeof(struct allocation) + size, error);
}

void *budget_alloc_anyway(struct budget *budget, size_t size)
{
    struct charge charge = {0};
    budget_overdraw(budget, &charge, sizeof(struct allocation) + size);
    return alloc_charged(charge, size);
}

void budget_free(void *memory)
{
    if (!memory)
        return;
    struct allocation *allocation = container_of(memory, struct allocation, bytes);
    charge_release(&allocation->charge);
    free(allocation);
}
