#include "daemon/base/budget.h"

#include "daemon/base/worklist.h"

#include <errno.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

struct block {
    struct budget *budget;
    size_t cost;
    alignas(max_align_t) char bytes[];
};

static _Thread_local enum limit reached = LIMIT_COUNT;
_Thread_local size_t budget_prepaid;

bool budget_charge(struct budget *budget, size_t size)
{
    if (size > budget_prepaid && budget_meets_total(budget, size) &&
        budget_used(budget) + size <= limit_of(USER_MEMORY)) {
        shortage_note(DAEMON_TOTAL);
        return false;
    }
    if (creditor_charge(budget->creditor, &budget_prepaid, &budget->used, size,
                        limit_of(USER_MEMORY))) {
        budget_tell_total(budget);
        if (!budget->report || budget->report())
            return true;
        budget_refund(budget, size);
    }
    shortage_note(USER_MEMORY);
    return false;
}

static void *alloc_charged(struct budget *budget, size_t size, size_t cost)
{
    struct block *block = calloc(1, sizeof *block + size);
    if (!block) {
        budget_refund(budget, cost);
        return NULL;
    }
    block->budget = budget;
    block->cost = cost;
    return block->bytes;
}

void *budget_alloc_for(struct budget *budget, size_t size, size_t cost)
{
    return budget_charge(budget, cost) ? alloc_charged(budget, size, cost) : NULL;
}

void *budget_alloc(struct budget *budget, size_t size)
{
    return budget_alloc_for(budget, size, sizeof(struct block) + size);
}

void *budget_alloc_anyway(struct budget *budget, size_t size)
{
    budget_overdraw(budget, sizeof(struct block) + size);
    return alloc_charged(budget, size, sizeof(struct block) + size);
}

void budget_free(void *memory)
{
    if (!memory)
        return;
    struct block *block = container_of(memory, struct block, bytes);
    budget_refund(block->budget, block->cost);
    free(block);
}

void shortage_note(enum limit limit)
{
    reached = limit;
}

struct refusal shortage(void)
{
    static _Thread_local char why[160];
    if (reached == LIMIT_COUNT)
        return REFUSED_FOR_MEMORY;
    (void)snprintf(why, sizeof why, "%s is reached", limit_words(reached, limit_of(reached)));
    reached = LIMIT_COUNT;
    return REFUSED(ENOBUFS, why);
}
