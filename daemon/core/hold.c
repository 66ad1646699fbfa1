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

/* Their size is 0 if the client has no bytes. */
static struct red_zones red_zones_of(const struct hold *hold)
{
    const struct buffer *buffer = &hold->buffer;
    return buffer->state == BUFFER_HELD ? value_red_zones(buffer->value) : (struct red_zones){0};
}

static struct fault *damage_error(struct hold *hold)
{
    return outcome_error(&hold->token.outcome, -EIO, "the value was damaged by an overrun");
}

/* The daemon hears only at the release that a client took the pointer, so it acts here for that. */
static struct fault *check_at_grant(struct hold *hold)
{
    const struct buffer *buffer = &hold->buffer;
    struct red_zones zones = red_zones_of(hold);
    if (zones.size == 0)
        return NULL;
    hold->was_damaged = !header_is_intact(zones);
    if (hold->was_damaged && mode_needs_undamaged(buffer->mode, false))
        return damage_error(hold);
    if (buffer_right(buffer) != PHL_READ && value_owns_trailer(buffer->value))
        trailer_set(zones);
    return NULL;
}

/* For a buffer that the client has used. The fault is for its epoch. */
static struct fault *check_at_release(struct hold *hold)
{
    const struct buffer *buffer = &hold->buffer;
    struct red_zones zones = red_zones_of(hold);
    if (zones.size == 0 || buffer_right(buffer) == PHL_READ)
        return NULL;
    if (!header_is_intact(zones))
        return hold->was_damaged ? NULL : damage_error(hold);
    if (!value_owns_trailer(buffer->value) || trailer_is_intact(zones))
        return NULL;
    return outcome_error(&hold->token.outcome, -EFAULT,
                         "a client ran past the end of its buffer, which has %zu bytes",
                         buffer_size(buffer));
}

/* Runs once, under the lock, when no more grants will be reported. */
static void conclude(struct hold *hold)
{
    struct outcome *outcome = &hold->token.outcome;
    if (outcome_state(outcome) == PHL_PENDING) {
        uint64_t view[4];
        struct fault *fault = buffer_accept(&hold->buffer);
        if (!fault)
            fault = check_at_grant(hold);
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

static struct canceler hold_canceler(struct outcome *outcome)
{
    return (struct canceler){.owner = token_of(outcome)->owner};
}

static const struct outcome_type hold_type = {
    .kind = PHL_KIND_BUFFER,
    .noun = "client's buffer",
    .interrupted = interrupted,
    .granted = granted,
    .free = token_free,
    .canceler = hold_canceler,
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

/* Under the lock. */
static void release(struct hold *hold, bool used, struct fault *fault)
{
    struct outcome *outcome = &hold->token.outcome;
    if (outcome_state(outcome) == PHL_DONE) {
        struct fault *slip = used && !fault ? check_at_release(hold) : NULL;
        if (used)
            buffer_data(&hold->buffer);
        if (fault || hold->buffer.touched)
            buffer_close(&hold->buffer, fault ? fault : slip);
        else
            buffer_close_unused(&hold->buffer);
        fault_unref(slip);
    } else if (fault) {
        outcome_fail(outcome, fault);
    } else {
        hold->blameless = outcome_cancel_by(outcome, hold_canceler(outcome),
                                            "released before its turn") != PHL_AFTER_END;
    }
}

/* The first one counts: a client that has gone has its buffer abandoned, and then its handle freed.
 */
void hold_release(struct hold *hold, bool used, struct fault *fault)
{
    lock_take(&hold->lock);
    if (!hold->is_pinned) {
        release(hold, used, fault);
    } else if (!hold->release.is_due) {
        hold->release.is_due = true;
        hold->release.used = used;
        hold->release.fault = fault_ref(fault);
    }
    lock_drop(&hold->lock);
}

void hold_pin(struct hold *hold)
{
    hold->is_pinned = true;
    outcome_ref(&hold->token.outcome);
}

void hold_unpin(struct hold *hold)
{
    lock_take(&hold->lock);
    hold->is_pinned = false;
    if (hold->release.is_due)
        release(hold, hold->release.used, hold->release.fault);
    lock_drop(&hold->lock);
    fault_unref(hold->release.fault);
    outcome_unref(&hold->token.outcome);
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
