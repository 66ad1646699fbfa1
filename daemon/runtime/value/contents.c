#include "daemon/runtime/value/contents.h"

#include "daemon/runtime/value/poison.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

static struct error *check_writable(const struct buffer *buffer)
{
    if (buffer->state != BUFFER_HELD)
        return error_new(-EBADF, "the buffer is not held");
    if (buffer_right(buffer) == PHL_READ)
        return error_new(-EPERM, "the buffer may only be read");
    return NULL;
}

/* Whether the holder may use the bytes that are there. An overwrite must replace them first. */
static bool may_read(const struct buffer *buffer)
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
    if (!storage->can_resize_in_place || !storage->can_resize_in_place(before, size))
        return size;
    return size > before ? size - before : before - size;
}

struct error *buffer_resize(struct buffer *buffer, size_t size)
{
    struct error *error = check_writable(buffer);
    if (error)
        return error;
    if (!buffer->value->base->data || buffer_size(buffer) != size) {
        if (buffer_is_fixed(buffer))
            return error_new(-EPERM,
                             "the size of an alias, a part or a partitioned value is fixed");
        error = value_resize(buffer->value, size, may_read(buffer));
        if (error)
            return error;
    }
    buffer_touch(buffer);
    return NULL;
}

struct error *buffer_take(struct buffer *from, struct buffer *to)
{
    struct error *error = check_writable(from);
    if (!error)
        error = check_writable(to);
    if (error)
        return error;
    if (buffer_is_fixed(from) || buffer_is_fixed(to))
        return error_new(-EPERM, "an alias, a part or a partitioned value keeps its storage");
    if (!may_read(from))
        return error_new(-EPERM, "an overwrite cannot take what it has not written");
    if (from->value == to->value)
        return error_new(-EINVAL, "a value cannot be taken into itself");
    if (!from->value->data)
        return error_new(-ENODATA, "the value is unconstructed");
    if (!value_types_agree(from->value, to->value))
        return error_new(-EPROTOTYPE, "the values have different types");
    buffer_touch(from);
    value_move(from->value, to->value);
    to->touched = to->replaced = true; /* no repair, since the holder did not write these bytes */
    return NULL;
}

/* Returns the address of a packed offset, and cuts `*size` to what is left of that row. */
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
