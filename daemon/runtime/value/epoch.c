#include "daemon/runtime/value/epoch.h"

#include <errno.h>

static struct error **state_of_ticket(const struct buffer *buffer, size_t ticket)
{
    if (ticket == 0)
        return &buffer->value->queue->error;
    return &buffer->parts->partition->parts[ticket - 1].queue.error;
}

struct error *epoch_worst_state(const struct buffer *buffer)
{
    struct error *worst = *state_of_ticket(buffer, 0);
    if (!buffer->parts)
        return worst;
    const struct partition *partition = buffer->parts->partition;
    if (!buffer->splits && partition->covered >= buffer->value->base->size)
        worst = NULL; /* no bytes lie between the parts */
    for (size_t i = 1; i <= partition->count; i++)
        if (error_outranks(*state_of_ticket(buffer, i), worst))
            worst = *state_of_ticket(buffer, i);
    return worst;
}

/* Returns a new error if the bytes that the access needs are not there, or else NULL. */
static struct error *missing_bytes(const struct buffer *buffer)
{
    const struct value *value = buffer->value;
    const struct value *base = value->base;
    if (buffer_has_its_bytes(buffer))
        return NULL;
    if (!base->data) {
        if (value == base && (buffer_right(buffer) != PHL_READ || (buffer->mode & PHL_RECOVER)))
            return NULL;
        return outcome_error(buffer->ticket.holder, -ENODATA, "the value is unconstructed");
    }
    const char *noun = value->kind == VALUE_ALIAS          ? "alias"
                       : value->queue == &value->own_queue ? "range"
                                                           : "part";
    return outcome_error(buffer->ticket.holder, -ERANGE,
                         "the %s ends at byte %zu, but the value has %zu", noun, value->extent,
                         base->size);
}

/*
 * Makes the cancel for an or-cancel access, which counts as asked for by its holder. If `error` is
 * a cancel already, the new one keeps its origin.
 */
static struct error *cancel_instead_of(const struct error *error, struct outcome *holder)
{
    struct canceler canceler = holder->type->canceler(holder);
    if (error->state == PHL_CANCELED)
        return error_new_cancel(canceler, error->origin, error->kernel, error->message);
    return outcome_cancellation(holder, canceler, "canceled by a value: %s", error->message);
}

struct error *epoch_check(struct buffer *buffer)
{
    bool needs_good_epoch = buffer_right(buffer) != PHL_OVERWRITE && !(buffer->mode & PHL_RECOVER);
    struct error *error = needs_good_epoch ? epoch_worst_state(buffer) : NULL;
    error = error ? error_ref(error) : missing_bytes(buffer);
    buffer->state = error ? BUFFER_DENIED : BUFFER_HELD;
    if (!error)
        return NULL;

    if (!(buffer->mode & (PHL_OR_CANCEL | PHL_MAYBE)))
        return error;
    struct error *instead =
        buffer->mode & PHL_OR_CANCEL ? cancel_instead_of(error, buffer->ticket.holder) : NULL;
    error_unref(error);
    return instead;
}

struct error *epoch_state(const struct buffer *buffer, size_t ticket)
{
    return *state_of_ticket(buffer, ticket);
}

void epoch_mark(struct buffer *buffer, size_t ticket, struct error *error)
{
    struct error **state = state_of_ticket(buffer, ticket);
    struct error *before = *state;
    if (before != error) {
        *state = error_ref(error);
        error_unref(before);
    }
}

void epoch_heal(struct buffer *buffer)
{
    for (size_t i = 0; i < buffer_ticket_count(buffer); i++)
        epoch_mark(buffer, i, NULL);
}

bool epoch_is_healed_by(const struct buffer *buffer)
{
    if (buffer_right(buffer) == PHL_READ || buffer->value->kind == VALUE_ALIAS || buffer->mirrored)
        return false;
    if (buffer_right(buffer) == PHL_WRITE)
        return buffer->mode & PHL_RECOVER;
    return buffer->touched && buffer->value->base->data;
}
