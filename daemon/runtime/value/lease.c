#include "daemon/runtime/value/lease.h"

#include "daemon/runtime/value/contents.h"

#include <errno.h>

void lease_view(const struct lease *lease, uint64_t view[4])
{
    const struct value *base = lease->buffer.value->base;
    struct region region = buffer_region(&lease->buffer);
    view[0] = UINT64_MAX;
    if (region.rows > 0)
        view[0] = (uintptr_t)base->data - (uintptr_t)base->storage->base + region.offset;
    view[1] = region.rows * region.row_size;
    view[2] = region.rows;
    view[3] = region.stride;
}

/* The red zones of the leased bytes. Their size is 0 if the client has no bytes. */
static struct red_zones red_zones_of(const struct lease *lease)
{
    const struct buffer *buffer = &lease->buffer;
    return buffer->state == BUFFER_HELD ? value_red_zones(buffer->value) : (struct red_zones){0};
}

static struct error *damage_error(struct lease *lease)
{
    return outcome_error(&lease->future.outcome, -EIO, "the value was damaged by an overrun");
}

/*
 * Checks for damage, and sets a writer's trailer. A job does that when it takes the pointer, but
 * the daemon hears only at the release whether a client has.
 */
static struct error *check_at_grant(struct lease *lease)
{
    const struct buffer *buffer = &lease->buffer;
    struct red_zones zones = red_zones_of(lease);
    if (zones.size == 0)
        return NULL;
    lease->was_damaged = !header_is_intact(zones);
    if (lease->was_damaged && mode_needs_undamaged(buffer->mode, false))
        return damage_error(lease);
    if (buffer_right(buffer) != PHL_READ && value_owns_trailer(buffer->value))
        trailer_set(zones);
    return NULL;
}

/* Checks the red zones of a buffer that the client has used. The error is for its epoch. */
static struct error *check_at_release(struct lease *lease)
{
    const struct buffer *buffer = &lease->buffer;
    struct red_zones zones = red_zones_of(lease);
    if (zones.size == 0 || buffer_right(buffer) == PHL_READ)
        return NULL;
    if (!header_is_intact(zones))
        return lease->was_damaged ? NULL : damage_error(lease);
    if (!value_owns_trailer(buffer->value) || trailer_is_intact(zones))
        return NULL;
    return outcome_error(&lease->future.outcome, -EFAULT,
                         "a client ran past the end of its buffer, which has %zu bytes",
                         buffer_size(buffer));
}

/* Runs once, under the lock, when no more grants will be reported. */
static void settle(struct lease *lease)
{
    struct outcome *outcome = &lease->future.outcome;
    debug_assert(lock_is_held(&lease->lock) && lease->waits == 0);
    if (outcome_state(outcome) == PHL_PENDING) {
        uint64_t view[4];
        struct error *error = buffer_accept(&lease->buffer);
        if (!error)
            error = check_at_grant(lease);
        lease_view(lease, view);
        outcome_finish(outcome, error, view, sizeof view);
        error_unref(error);
    }
    if (outcome_state(outcome) == PHL_DONE)
        return;
    if (lease->released_early)
        buffer_close_unused(&lease->buffer);
    else
        buffer_close(&lease->buffer, outcome->error);
}

/* Takes `count` off the waits, which together hold one reference, and drops the lock. */
static void count_down(struct lease *lease, size_t count)
{
    debug_assert(count <= lease->waits);
    lease->waits -= count;
    bool last = count > 0 && lease->waits == 0;
    if (last)
        settle(lease);
    lock_drop(&lease->lock);
    if (last)
        outcome_unref(&lease->future.outcome);
}

static void granted(struct outcome *outcome)
{
    lock_take(&lease_of(outcome)->lock);
    count_down(lease_of(outcome), 1);
}

static void withdraw(struct work *work)
{
    struct lease *lease = container_of(work, struct lease, withdraw);
    lock_take(&lease->lock);
    count_down(lease, buffer_withdraw(&lease->buffer));
    outcome_unref(&lease->future.outcome);
}

static void interrupted(struct outcome *outcome)
{
    defer(&lease_of(outcome_ref(outcome))->withdraw);
}

static struct canceler lease_canceler(struct outcome *outcome)
{
    return (struct canceler){.owner = future_of(outcome)->owner};
}

static const struct outcome_type lease_type = {
    .kind = PHL_KIND_BUFFER,
    .noun = "client's buffer",
    .interrupted = interrupted,
    .granted = granted,
    .free = future_free,
    .canceler = lease_canceler,
};

struct lease *lease_new(struct value *value, uint32_t mode, struct future_spec spec)
{
    struct lease *lease = future_alloc(sizeof *lease, &lease_type, spec);
    if (!lease)
        return NULL;
    lease->withdraw.run = withdraw;
    lease->waits = 1;
    outcome_ref(future_launch(&lease->future));

    struct error *error;
    lock_take(&lease->lock);
    if (!value)
        error = error_new(-ESTALE, "its value's handle is stale");
    else if (mode & PHL_LAZY)
        error = error_new(-EINVAL, "only a job's access can be lazy");
    else
        error = buffer_enroll(&lease->buffer, &lease->future.outcome, value, mode, &lease->waits);
    if (error) {
        struct error *refused = outcome_error(&lease->future.outcome, error->code,
                                              "the access is refused: %s", error->message);
        outcome_finish(&lease->future.outcome, refused, NULL, 0);
        error_unref(refused);
        error_unref(error);
    }
    count_down(lease, 1);
    return lease;
}

static void release(struct lease *lease, bool used, struct error *error)
{
    struct outcome *outcome = &lease->future.outcome;
    debug_assert(lock_is_held(&lease->lock) && !lease->is_pinned);
    if (outcome_state(outcome) == PHL_DONE) {
        struct error *violation = used && !error ? check_at_release(lease) : NULL;
        if (used)
            buffer_data(&lease->buffer);
        if (error || lease->buffer.touched)
            buffer_close(&lease->buffer, error ? error : violation);
        else
            buffer_close_unused(&lease->buffer);
        error_unref(violation);
    } else if (error) {
        outcome_fail(outcome, error);
    } else {
        lease->released_early = outcome_cancel_by(outcome, lease_canceler(outcome),
                                                  "released before its turn") != PHL_AFTER_END;
    }
}

/*
 * A lease may be released twice, and the first call counts: a client that has gone has its buffer
 * abandoned, and then its handle freed.
 */
void lease_release(struct lease *lease, bool used, struct error *error)
{
    lock_take(&lease->lock);
    if (!lease->is_pinned) {
        release(lease, used, error);
    } else if (!lease->release.is_due) {
        lease->release.is_due = true;
        lease->release.used = used;
        lease->release.error = error_ref(error);
    }
    lock_drop(&lease->lock);
}

void lease_pin(struct lease *lease)
{
    assert(lock_is_held(&lease->lock));
    lease->is_pinned = true;
    outcome_ref(&lease->future.outcome);
}

void lease_unpin(struct lease *lease)
{
    lock_take(&lease->lock);
    lease->is_pinned = false;
    if (lease->release.is_due)
        release(lease, lease->release.used, lease->release.error);
    lock_drop(&lease->lock);
    error_unref(lease->release.error);
    outcome_unref(&lease->future.outcome);
}

void lease_abandon(struct lease *lease)
{
    if (outcome_cancel(&lease->future.outcome, "the client went away") != PHL_AFTER_END)
        return;
    struct error *error = outcome_error(&lease->future.outcome, -EOWNERDEAD,
                                        "a client went away while it held the value for writing");
    lease_release(lease, false, error);
    error_unref(error);
}
