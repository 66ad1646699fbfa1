/* The table in docs/model.md: what a good, failed or canceled epoch does to each mode. */
#include "daemon/core/buffer.h"

#include <errno.h>

static struct fault **state_behind(const struct buffer *buffer, size_t ticket)
{
    if (ticket == 0)
        return &buffer->value->queue->fault;
    return &buffer->spread->partition->parts[ticket - 1].queue.fault;
}

static struct fault *worst_state(const struct buffer *buffer)
{
    struct fault *worst = *state_behind(buffer, 0);
    if (!buffer->spread)
        return worst;
    const struct partition *partition = buffer->spread->partition;
    if (!buffer->splits && partition->covered >= buffer->value->base->size)
        worst = NULL; /* no bytes lie between the parts */
    for (size_t i = 1; i <= partition->count; i++)
        if (fault_beats(*state_behind(buffer, i), worst))
            worst = *state_behind(buffer, i);
    return worst;
}

/* A new fault if the bytes that the access needs are not there. */
static struct fault *missing_bytes(const struct buffer *buffer)
{
    const struct value *value = buffer->value;
    const struct value *base = value->base;
    bool is_view = value != base;
    if (!base->data) {
        if (!is_view && (buffer_right(buffer) != PHL_READ || (buffer->mode & PHL_RECOVER)))
            return NULL;
        return outcome_error(buffer->ticket.holder, -ENODATA, "the value is unconstructed");
    }
    if (!is_view || value->extent <= base->size)
        return NULL;
    return outcome_error(buffer->ticket.holder, -ERANGE,
                         "the %s ends at byte %zu, but the value has %zu",
                         value->kind == VALUE_ALIAS ? "alias" : "part", value->extent, base->size);
}

/* The holder has asked for this cancel. One that replaces another keeps its origin. */
static struct fault *cancel_instead_of(const struct fault *fault, struct outcome *holder)
{
    struct canceler canceler = holder->type->canceler(holder);
    if (fault->state == PHL_CANCELED)
        return fault_new_cancel(canceler, fault->origin, fault->kernel, fault->message);
    return outcome_cancellation(holder, canceler, "canceled by a value: %s", fault->message);
}

struct fault *epoch_judge(struct buffer *buffer)
{
    bool looks = buffer_right(buffer) != PHL_OVERWRITE && !(buffer->mode & PHL_RECOVER);
    struct fault *fault = looks ? worst_state(buffer) : NULL;
    fault = fault ? fault_ref(fault) : missing_bytes(buffer);
    buffer->state = fault ? BUFFER_DENIED : BUFFER_HELD;
    if (!fault)
        return NULL;

    if (!(buffer->mode & (PHL_OR_CANCEL | PHL_MAYBE)))
        return fault;
    struct fault *instead =
        buffer->mode & PHL_OR_CANCEL ? cancel_instead_of(fault, buffer->ticket.holder) : NULL;
    fault_unref(fault);
    return instead;
}

struct fault *epoch_state(const struct buffer *buffer, size_t ticket)
{
    return *state_behind(buffer, ticket);
}

void epoch_mark(struct buffer *buffer, size_t ticket, struct fault *fault)
{
    struct fault **state = state_behind(buffer, ticket);
    struct fault *before = *state;
    if (before != fault) {
        *state = fault_ref(fault);
        fault_unref(before);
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
