#include "daemon/base/budget.h"

#include "daemon/base/worklist.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>

struct block {
    struct charge charge;
    alignas(max_align_t) char bytes[];
};

_Thread_local struct charge budget_prepaid;

static void tell_total(struct budget *budget)
{
    total_follow(&budget->counted, budget_used(budget));
}

static void changed(struct meter *meter)
{
    struct budget *budget = container_of(meter, struct budget, meter);
    tell_total(budget);
    if (budget->report)
        budget->report();
}

void budget_init(struct budget *budget)
{
    *budget = (struct budget){.meter.changed = changed};
}

/* For bytes that are on the meter already. */
static void record(struct budget *budget, struct charge *charge, size_t size)
{
    charge->meter = &budget->meter;
    charge->amount += size;
    tell_total(budget);
}

struct error *budget_charge(struct budget *budget, struct charge *charge, size_t size)
{
    if (size > budget_prepaid.amount && budget_meets_total(budget, size) &&
        budget_used(budget) + size <= limit_of(USER_MEMORY))
        return error_at_limit(DAEMON_TOTAL);
    if (!creditor_charge(budget->creditor, &budget_prepaid.amount, &budget->meter.used, size,
                         limit_of(USER_MEMORY)))
        return error_at_limit(USER_MEMORY);
    record(budget, charge, size);
    if (!budget->report || budget->report())
        return NULL;
    charge_set(charge, charge->amount - size);
    return error_at_limit(USER_MEMORY);
}

void budget_overdraw(struct budget *budget, struct charge *charge, size_t size)
{
    if (budget_used(budget) + size > limit_of(USER_MEMORY))
        creditor_revoke(budget->creditor);
    charge->meter = &budget->meter;
    charge_set(charge, charge->amount + size);
}

bool budget_reserve(struct budget *budget, struct charge *charge, size_t size)
{
    bool fits = charge_within(&budget->meter.used, size, limit_of(USER_MEMORY));
    if (fits)
        record(budget, charge, size);
    return fits;
}

/* Takes over the charge. */
static void *alloc_charged(struct charge charge, size_t size)
{
    struct block *block = calloc(1, sizeof *block + size);
    if (!block) {
        charge_release(&charge);
        return NULL;
    }
    block->charge = charge;
    return block->bytes;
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
    return budget_alloc_for(budget, size, sizeof(struct block) + size, error);
}

void *budget_alloc_anyway(struct budget *budget, size_t size)
{
    struct charge charge = {0};
    budget_overdraw(budget, &charge, sizeof(struct block) + size);
    return alloc_charged(charge, size);
}

void budget_free(void *memory)
{
    if (!memory)
        return;
    struct block *block = container_of(memory, struct block, bytes);
    charge_release(&block->charge);
    free(block);
}
