/*
 * A composite lets go of its members as soon as it is final, so a loop of any(job, stop) leaves
 * nothing behind in `stop`, and freeing one composite never frees a chain of others. One that
 * nobody refers to any more is canceled for that purpose.
 */
#include "daemon/core/composite.h"

#include <phalanstery/inspect.h>

struct composite {
    struct token token;
    enum composite_rule rule;
    size_t count;
    struct dependency *members;
    atomic_size_t undecided; /* members that might still decide it */
    atomic_size_t attached;  /* members whose waiter may still run, plus one until `detach` has */
    atomic_int keepers;      /* two: those members together, and all references together */
    atomic_int gate;         /* `detach` waits for two things: being built, and being final */
    struct work detach;
    _Atomic phl_id cause; /* or 0 */
};

static struct composite *composite_of(struct outcome *outcome)
{
    return container_of(outcome, struct composite, token.outcome);
}

static void stop_keeping(struct composite *composite)
{
    if (atomic_fetch_sub(&composite->keepers, 1) == 1)
        outcome_free(&composite->token.outcome);
}

static void let_go(struct composite *composite, size_t count)
{
    if (atomic_fetch_sub(&composite->attached, count) != count)
        return;
    for (size_t i = 0; i < composite->count; i++)
        outcome_unref(composite->members[i].on);
    budget_free(composite->members);
    stop_keeping(composite);
}

static void detach(struct work *work)
{
    struct composite *composite = container_of(work, struct composite, detach);
    size_t count = 1;
    for (size_t i = 0; i < composite->count; i++)
        count += outcome_unsubscribe(composite->members[i].on, &composite->members[i].waiter);
    let_go(composite, count);
}

static void open_gate(struct outcome *outcome)
{
    struct composite *composite = composite_of(outcome);
    if (atomic_fetch_sub(&composite->gate, 1) == 1)
        defer(&composite->detach);
}

static void decide(struct composite *composite, struct fault *fault, const uint64_t *index)
{
    if (outcome_finish(&composite->token.outcome, fault, index, index ? sizeof *index : 0))
        open_gate(&composite->token.outcome);
}

/* The first error, or else the first cancel that its session did not ask for, or else the first. */
static struct fault *worst_member(struct composite *composite)
{
    uint64_t owner = composite->token.owner;
    struct fault *worst = NULL;
    for (size_t i = 0; i < composite->count; i++) {
        struct fault *fault = composite->members[i].on->fault;
        if (fault_beats(fault, worst) ||
            (fault_counts_as_error(fault, owner) && !fault_counts_as_error(worst, owner)))
            worst = fault;
    }
    return worst;
}

static void decide_by(struct dependency *member, struct fault *fault, const uint64_t *index)
{
    struct composite *composite = composite_of(member->dependent);
    atomic_compare_exchange_strong(&composite->cause, &(phl_id){0}, composite_cause(member->on));
    decide(composite, fault, index);
}

static void member_ended(struct work *work)
{
    struct dependency *member = container_of(work, struct dependency, waiter.work);
    struct composite *composite = composite_of(member->dependent);
    struct fault *fault = member->on->fault;
    uint64_t index = (uint64_t)(member - composite->members);

    if (composite->rule == COMPOSITE_ALL && fault)
        decide_by(member, fault, NULL);
    else if (composite->rule == COMPOSITE_ANY && !fault)
        decide_by(member, NULL, &index);
    else if (atomic_fetch_sub(&composite->undecided, 1) == 1)
        decide_by(member, composite->rule == COMPOSITE_ANY ? worst_member(composite) : NULL, NULL);
    let_go(composite, 1);
}

static void forsaken(struct outcome *outcome)
{
    outcome_cancel(outcome, "nobody waits for it any more");
    stop_keeping(composite_of(outcome));
}

static const struct outcome_type types[] = {
    [COMPOSITE_ALL] = {PHL_KIND_ALL, "all", open_gate, NULL, forsaken, token_free, NULL, NULL},
    [COMPOSITE_ANY] = {PHL_KIND_ANY, "any", open_gate, NULL, forsaken, token_free, NULL, NULL},
    [COMPOSITE_STOPPED] = {PHL_KIND_STOP, "stop", open_gate, NULL, forsaken, token_free, NULL,
                           NULL},
};

struct outcome *composite_new(enum composite_rule rule, struct outcome *const *members,
                              size_t count, struct provenance from, struct budget *budget)
{
    struct dependency *dependencies = budget_alloc(budget, count * sizeof *dependencies);
    struct composite *composite =
        dependencies ? token_alloc(sizeof *composite, &types[rule], from) : NULL;
    if (!composite) {
        budget_free(dependencies);
        return NULL;
    }
    composite->rule = rule;
    composite->count = count;
    composite->members = dependencies;
    composite->detach.run = detach;
    atomic_init(&composite->undecided, count);
    atomic_init(&composite->attached, count + 1);
    atomic_init(&composite->keepers, 2);
    atomic_init(&composite->gate, 2);
    for (size_t i = 0; i < count; i++) {
        dependencies[i].waiter.work.run = member_ended;
        dependencies[i].waiter.until_stopped = rule == COMPOSITE_STOPPED;
        dependencies[i].dependent = &composite->token.outcome;
        dependency_set(&dependencies[i], members[i]);
    }

    struct outcome *outcome = token_launch(&composite->token);
    for (size_t i = 0; i < count; i++)
        if (!outcome_subscribe(members[i], &dependencies[i].waiter))
            member_ended(&dependencies[i].waiter.work);
    if (count == 0)
        decide(composite, NULL, NULL);
    open_gate(outcome);
    return outcome;
}

phl_id composite_cause(struct outcome *outcome)
{
    phl_id cause =
        outcome->type->forsaken == forsaken ? atomic_load(&composite_of(outcome)->cause) : 0;
    return cause ? cause : outcome->id;
}

const struct dependency *composite_members(struct outcome *outcome, size_t *count)
{
    *count = composite_of(outcome)->count;
    return composite_of(outcome)->members;
}
