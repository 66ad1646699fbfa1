/*
 * A composite releases its members as soon as it is final. So a loop of any(job, stop) leaves no
 * waiters behind in `stop`, and freeing one composite never frees a chain of others. A composite
 * that loses its last reference is canceled, to make it release them.
 */
#include "daemon/runtime/outcome/composite.h"

#include <phalanstery/inspect.h>

struct composite {
    struct future future;
    enum composite_rule rule;
    size_t count;
    struct dependency *members;
    atomic_size_t undecided; /* members that might still decide it */
    /* Members whose waiter may still run, plus one until `detach` has run. */
    atomic_size_t attached;
    atomic_int lifetime_refs; /* one until the members are released, and one for all references */
    atomic_int detach_waits;  /* one until it is built, and one until it is final */
    struct work detach;
    _Atomic phl_id cause; /* see composite_cause(); 0 until a member decides it */
};

static struct composite *composite_of(struct outcome *outcome)
{
    return container_of(outcome, struct composite, future.outcome);
}

static void drop_lifetime_ref(struct composite *composite)
{
    if (atomic_fetch_sub(&composite->lifetime_refs, 1) == 1)
        outcome_free(&composite->future.outcome);
}

/* Takes `count` off `attached`, and releases the members when that reaches 0. */
static void release_members(struct composite *composite, size_t count)
{
    if (atomic_fetch_sub(&composite->attached, count) != count)
        return;
    for (size_t i = 0; i < composite->count; i++)
        outcome_unref(composite->members[i].on);
    budget_free(composite->members);
    drop_lifetime_ref(composite);
}

static void detach(struct work *work)
{
    struct composite *composite = container_of(work, struct composite, detach);
    size_t count = 1;
    for (size_t i = 0; i < composite->count; i++)
        count += outcome_unsubscribe(composite->members[i].on, &composite->members[i].waiter);
    release_members(composite, count);
}

static void count_down_to_detach(struct outcome *outcome)
{
    struct composite *composite = composite_of(outcome);
    if (atomic_fetch_sub(&composite->detach_waits, 1) == 1)
        defer(&composite->detach);
}

static void decide(struct composite *composite, struct error *error, const uint64_t *index)
{
    if (outcome_finish(&composite->future.outcome, error, index, index ? sizeof *index : 0))
        count_down_to_detach(&composite->future.outcome);
}

/*
 * For an `any` with no member done: the first error, or else the first cancel that its session did
 * not ask for, or else the first cancel.
 */
static struct error *worst_member(struct composite *composite)
{
    uint64_t owner = composite->future.owner;
    struct error *worst = NULL;
    for (size_t i = 0; i < composite->count; i++) {
        struct error *error = composite->members[i].on->error;
        if (error_outranks(error, worst) ||
            (error_is_unexpected(error, owner) && !error_is_unexpected(worst, owner)))
            worst = error;
    }
    return worst;
}

static void decide_by(struct dependency *member, struct error *error, const uint64_t *index)
{
    struct composite *composite = composite_of(member->dependent);
    atomic_compare_exchange_strong(&composite->cause, &(phl_id){0}, composite_cause(member->on));
    decide(composite, error, index);
}

static void member_ended(struct work *work)
{
    struct dependency *member = container_of(work, struct dependency, waiter.work);
    struct composite *composite = composite_of(member->dependent);
    struct error *error = member->on->error;
    uint64_t index = (uint64_t)(member - composite->members);

    if (composite->rule == COMPOSITE_ALL && error)
        decide_by(member, error, NULL);
    else if (composite->rule == COMPOSITE_ANY && !error)
        decide_by(member, NULL, &index);
    else if (atomic_fetch_sub(&composite->undecided, 1) == 1)
        decide_by(member, composite->rule == COMPOSITE_ANY ? worst_member(composite) : NULL, NULL);
    release_members(composite, 1);
}

static void unreferenced(struct outcome *outcome)
{
    outcome_cancel(outcome, "nobody waits for it any more");
    drop_lifetime_ref(composite_of(outcome));
}

#define COMPOSITE_TYPE(kind, noun)                                                                 \
    {                                                                                              \
        kind, noun, .interrupted = count_down_to_detach, .unreferenced = unreferenced,             \
                    .free = future_free                                                            \
    }

static const struct outcome_type types[] = {
    [COMPOSITE_ALL] = COMPOSITE_TYPE(PHL_KIND_ALL, "all"),
    [COMPOSITE_ANY] = COMPOSITE_TYPE(PHL_KIND_ANY, "any"),
    [COMPOSITE_STOPPED] = COMPOSITE_TYPE(PHL_KIND_STOP, "stop"),
};

struct outcome *composite_new(enum composite_rule rule, struct outcome *const *members,
                              size_t count, struct future_spec spec, struct budget *budget,
                              struct error **error)
{
    debug_assert(rule != COMPOSITE_ANY || count > 0);
    struct dependency *dependencies = budget_alloc(budget, count * sizeof *dependencies, error);
    if (!dependencies)
        return NULL;
    struct composite *composite = future_alloc(sizeof *composite, &types[rule], spec);
    if (!composite) {
        budget_free(dependencies);
        return error_set(error, error_no_memory());
    }
    composite->rule = rule;
    composite->count = count;
    composite->members = dependencies;
    composite->detach.run = detach;
    atomic_init(&composite->undecided, count);
    atomic_init(&composite->attached, count + 1);
    atomic_init(&composite->lifetime_refs, 2);
    atomic_init(&composite->detach_waits, 2);
    for (size_t i = 0; i < count; i++) {
        dependencies[i].waiter.work.run = member_ended;
        dependencies[i].waiter.until_stopped = rule == COMPOSITE_STOPPED;
        dependencies[i].dependent = &composite->future.outcome;
        dependency_set(&dependencies[i], members[i]);
    }

    struct outcome *outcome = future_launch(&composite->future);
    for (size_t i = 0; i < count; i++)
        if (!outcome_subscribe(members[i], &dependencies[i].waiter))
            member_ended(&dependencies[i].waiter.work);
    if (count == 0)
        decide(composite, NULL, NULL);
    count_down_to_detach(outcome);
    return outcome;
}

phl_id composite_cause(struct outcome *outcome)
{
    phl_id cause = outcome->type->unreferenced == unreferenced
                       ? atomic_load(&composite_of(outcome)->cause)
                       : 0;
    return cause ? cause : outcome->id;
}

const struct dependency *composite_members(struct outcome *outcome, size_t *count)
{
    *count = composite_of(outcome)->count;
    return composite_of(outcome)->members;
}
