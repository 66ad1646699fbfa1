#include "daemon/core/hold.h"

#include <errno.h>

void hold_view(const struct hold *hold, uint64_t view[4])
{
    const struct value *base = hold->buffer.value->base;
    struct region region = buffer_region(&hold->buffer);
    view[0] = UINT64_MAX;
    if (region.rows > 0)
        view[0] = (uintptr_t)base->data - (uintptr_t)base->storage->base + region.offset;
    view[1] = region.rows * region.row_size;
    view[2] = region.rows;
    view[3] = region.stride;
}

/* Runs once, under the lock, when no more grants will be reported. */
static void conclude(struct hold *hold)
{
    struct outcome *outcome = &hold->token.outcome;
    if (outcome_state(outcome) == PHL_PENDING) {
        uint64_t view[4];
        struct fault *fault = buffer_accept(&hold->buffer);
        hold_view(hold, view);
        outcome_finish(outcome, fault, view, sizeof view);
        fault_unref(fault);
    }
    if (outcome_state(outcome) == PHL_DONE)
        return;
    if (hold->blameless)
        buffer_close_unused(&hold->buffer);
    else
        buffer_close(&hold->buffer, outcome->fault);
}

/* Drops the lock. The waits together hold one reference. */
static void count_down(struct hold *hold, size_t count)
{
    hold->waits -= count;
    bool last = count > 0 && hold->waits == 0;
    if (last)
        conclude(hold);
    lock_drop(&hold->lock);
    if (last)
        outcome_unref(&hold->token.outcome);
}

static void granted(struct outcome *outcome)
{
    lock_take(&hold_of(outcome)->lock);
    count_down(hold_of(outcome), 1);
}

static void give_up(struct work *work)
{
    struct hold *hold = container_of(work, struct hold, give_up);
    lock_take(&hold->lock);
    count_down(hold, buffer_withdraw(&hold->buffer));
    outcome_unref(&hold->token.outcome);
}

static void interrupted(struct outcome *outcome)
{
    defer(&hold_of(outcome_ref(outcome))->give_up);
}

static const struct outcome_type hold_type = {
    .kind = PHL_KIND_BUFFER,
    .noun = "client's buffer",
    .interrupted = interrupted,
    .granted = granted,
    .free = token_free,
};

struct hold *hold_new(struct value *value, uint32_t mode, struct provenance from)
{
    struct hold *hold = token_alloc(sizeof *hold, &hold_type, from);
    if (!hold)
        return NULL;
    hold->give_up.run = give_up;
    hold->waits = 1;
    outcome_ref(token_launch(&hold->token));

    struct refusal refusal;
    lock_take(&hold->lock);
    if (!value)
        refusal = REFUSED(ESTALE, "its value's handle is stale");
    else if (mode & PHL_LAZY)
        refusal = REFUSED(EINVAL, "only a job's access can be lazy");
    else
        refusal = buffer_enroll(&hold->buffer, &hold->token.outcome, value, mode, &hold->waits);
    if (refusal.code) {
        struct fault *fault = outcome_error(&hold->token.outcome, refusal.code,
                                            "the access is refused: %s", refusal.why);
        outcome_finish(&hold->token.outcome, fault, NULL, 0);
        fault_unref(fault);
    }
    count_down(hold, 1);
    return hold;
}

void hold_release(struct hold *hold, bool used, struct fault *fault)
{
    struct outcome *outcome = &hold->token.outcome;
    lock_take(&hold->lock);
    if (outcome_state(outcome) == PHL_DONE) {
        if (used)
            buffer_data(&hold->buffer);
        if (fault || hold->buffer.touched)
            buffer_close(&hold->buffer, fault);
        else
            buffer_close_unused(&hold->buffer);
    } else if (fault) {
        outcome_fail(outcome, fault);
    } else {
        hold->blameless = outcome_cancel(outcome, "released before its turn") != PHL_AFTER_END;
    }
    lock_drop(&hold->lock);
}

void hold_abandon(struct hold *hold)
{
    if (outcome_cancel(&hold->token.outcome, "the client went away") != PHL_AFTER_END)
        return;
    struct fault *fault = outcome_error(&hold->token.outcome, -EOWNERDEAD,
                                        "a client went away while it held the value for writing");
    hold_release(hold, false, fault);
    fault_unref(fault);
}
