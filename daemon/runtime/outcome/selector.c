#include "daemon/runtime/outcome/selector.h"

struct selector *selector_new(size_t count, struct budget *budget, struct error **error)
{
    struct selector *selector =
        budget_alloc(budget, sizeof *selector + count * sizeof *selector->members, error);
    if (selector) {
        selector->count = count;
        atomic_init(&selector->detach_waits, 2);
        atomic_init(&selector->attached, count + 1);
    }
    return selector;
}

static void count_detached(struct selector *selector, size_t count)
{
    if (atomic_fetch_sub(&selector->attached, count) == count)
        defer(selector->done);
}

static void count_down_to_detach(struct selector *selector)
{
    if (atomic_fetch_sub(&selector->detach_waits, 1) != 1)
        return;
    size_t count = 1;
    for (size_t i = 0; i < selector->count; i++)
        count += outcome_unsubscribe(selector->members[i].on, &selector->members[i].waiter);
    count_detached(selector, count);
}

void selector_decide(struct selector *selector)
{
    if (!atomic_exchange(&selector->is_decided, true))
        count_down_to_detach(selector);
}

static void member_stopped(struct work *work)
{
    struct selector *selector = container_of(work, struct selector_member, waiter.work)->selector;
    selector_decide(selector);
    count_detached(selector, 1);
}

void selector_start(struct selector *selector, struct work *done)
{
    selector->done = done;
    for (size_t i = 0; i < selector->count; i++) {
        struct selector_member *member = &selector->members[i];
        member->selector = selector;
        member->waiter = (struct waiter){.work.run = member_stopped, .until_stopped = true};
        if (!outcome_subscribe(member->on, &member->waiter))
            member_stopped(&member->waiter.work);
    }
    count_down_to_detach(selector);
}

void selector_free(struct selector *selector)
{
    for (size_t i = 0; selector && i < selector->count; i++)
        outcome_unref(selector->members[i].on);
    budget_free(selector);
}
