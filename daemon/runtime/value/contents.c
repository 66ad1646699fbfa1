#include "daemon/runtime/value/contents.h"

#include "daemon/runtime/value/poison.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

static struct refusal check_writable(const struct buffer *buffer)
{
    if (buffer->state != BUFFER_HELD)
        return REFUSED(EBADF, "the buffer is not held");
    if (buffer_right(buffer) == PHL_READ)
        return REFUSED(EPERM, "the buffer may only be read");
    return ACCEPTED;
}

static bool may_look(const struct buffer *buffer)
{
    return buffer_right(buffer) != PHL_OVERWRITE || buffer->replaced;
}

void buffer_touch(struct buffer *buffer)
{
    const struct value *value = buffer->value;
    if (buffer_right(buffer) != PHL_READ && !buffer->touched && value->base->size > 0) {
        struct red_zones zones = value_red_zones(value);
        if (value_owns_trailer(value))
            trailer_set(zones);
        if (mode_repairs(buffer->mode) && !buffer->replaced && value->kind == VALUE_PLAIN)
            header_repair(zones);
    }
    if (unlikely(poison_is_on))
        poison_around(buffer_red_zones(buffer).data, value->base->size, buffer_region(buffer));
    buffer->touched = buffer->replaced = true;
}

size_t buffer_resize_cost(const struct buffer *buffer, size_t size)
{
    const struct storage *storage = buffer->value->storage;
    size_t before = buffer_size(buffer);
    if (size == before || buffer_is_fixed(buffer))
        return 0;
    if (!storage->may_refit || !storage->may_refit(before, size))
        return size;
    return size > before ? size - before : before - size;
}

struct refusal buffer_resize(struct buffer *buffer, size_t size)
{
    struct refusal refusal = check_writable(buffer);
    if (refusal.code)
        return refusal;
    if (!buffer->value->base->data || buffer_size(buffer) != size) {
        if (buffer_is_fixed(buffer))
            return REFUSED(EPERM, "the size of an alias, a part or a partitioned value is fixed");
        if (value_resize(buffer->value, size, may_look(buffer)) < 0)
            return REFUSED(ENOSPC, total_has_refused
                                       ? "the store is full: the limit \"total\" leaves no room"
                                       : "the store is full: the limit \"store\" leaves no room");
    }
    buffer_touch(buffer);
    return ACCEPTED;
}

struct refusal buffer_take(struct buffer *from, struct buffer *to)
{
    struct refusal refusal = check_writable(from);
    if (!refusal.code)
        refusal = check_writable(to);
    if (refusal.code)
        return refusal;
    if (buffer_is_fixed(from) || buffer_is_fixed(to))
        return REFUSED(EPERM, "an alias, a part or a partitioned value keeps its storage");
    if (!may_look(from))
        return REFUSED(EPERM, "an overwrite cannot take what it has not written");
    if (from->value == to->value)
        return REFUSED(EINVAL, "a value cannot be taken into itself");
    if (!from->value->data)
        return REFUSED(ENODATA, "the value is unconstructed");
    if (!value_types_agree(from->value, to->value))
        return REFUSED(EPROTOTYPE, "the values have different types");
    buffer_touch(from);
    value_move(from->value, to->value);
    to->touched = to->replaced = true; /* without a repair, since the bytes are not its own work */
    return ACCEPTED;
}

/* Where a packed offset is, and how many bytes up to `*size` follow it in the same row. */
static char *locate(struct buffer *buffer, size_t offset, size_t *size)
{
    struct region region = buffer_region(buffer);
    assert(region.row_size > 0); /* callers stay within the size of the buffer */
    size_t column = offset % region.row_size;
    if (*size > region.row_size - column)
        *size = region.row_size - column;
    return (char *)buffer_data(buffer) + offset / region.row_size * region.stride + column;
}

void buffer_read(struct buffer *buffer, size_t offset, void *bytes, size_t size)
{
    for (size_t done = 0, run; done < size; done += run) {
        run = size - done;
        const char *source = locate(buffer, offset + done, &run);
        memcpy((char *)bytes + done, source, run);
    }
}

void buffer_write(struct buffer *buffer, size_t offset, const void *bytes, size_t size)
{
    for (size_t done = 0, run; done < size; done += run) {
        run = size - done;
        char *target = locate(buffer, offset + done, &run);
        memcpy(target, (const char *)bytes + done, run);
    }
}

void buffer_copy(struct buffer *from, struct buffer *to, size_t offset, size_t size)
{
    if (likely(buffer_region(from).rows == 1 && buffer_region(to).rows == 1)) {
        memcpy((char *)buffer_data(to) + offset, (char *)buffer_data(from) + offset, size);
        return;
    }
    for (size_t done = 0, run; done < size; done += run) {
        run = size - done;
        const char *source = locate(from, offset + done, &run);
        char *target = locate(to, offset + done, &run);
        memcpy(target, source, run);
    }
}
