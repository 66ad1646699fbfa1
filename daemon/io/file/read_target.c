#include "daemon/io/file/read_target.h"

#include "daemon/base/offload.h"
#include "daemon/runtime/value/contents.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum {
    GROWTH_MIN = 64 << 10
};

static void plan_room(struct read_target *target, size_t needed, size_t extra)
{
    target->has_work = true;
    target->needed = needed;
    target->extra = MIN(extra, target->wanted - needed);
}

struct error *read_target_begin(struct read_target *target, struct buffer *buffer, size_t wanted,
                                size_t guess)
{
    target->buffer = buffer;
    target->wanted = wanted;
    if (!buffer_is_fixed(buffer)) {
        plan_room(target, 0, guess);
        return NULL;
    }
    if (wanted == buffer_size(buffer))
        return buffer_resize(buffer, wanted);
    return error_new(-ERANGE, "the value's size is fixed at %zu bytes: ask for so many",
                     buffer_size(buffer));
}

void read_target_expect(struct read_target *target, size_t guess)
{
    size_t size = buffer_size(target->buffer);
    if (guess > size)
        plan_room(target, size, guess - size);
}

size_t read_target_spare_size(const struct read_target *target)
{
    if (target->filled < buffer_size(target->buffer))
        return 0;
    return MIN(READ_TARGET_SPARE, target->wanted - target->filled);
}

void read_target_add(struct read_target *target, size_t count)
{
    size_t filled = target->filled;
    if (read_target_spare_size(target) > 0) {
        plan_room(target, filled + count, filled > GROWTH_MIN ? filled : GROWTH_MIN);
        target->spare_count = count;
    }
    target->filled += count;
}

void read_target_end(struct read_target *target)
{
    target->has_ended = true;
    plan_room(target, target->filled, 0);
}

static bool zeroes_the_rest(const struct read_target *target)
{
    return target->has_ended && buffer_is_fixed(target->buffer);
}

size_t read_target_work_size(const struct read_target *target)
{
    if (!zeroes_the_rest(target))
        return buffer_resize_cost(target->buffer, target->needed + target->extra);
    struct region region = buffer_region(target->buffer);
    size_t rest = region.rows * region.row_size - target->filled;
    return region.rows > 1 ? rest + rest / region.row_size * BULK_BYTES_PER_ROW : rest;
}

static void zero_the_rest(struct read_target *target)
{
    struct buffer *buffer = target->buffer;
    struct region region = buffer_region(buffer);
    for (size_t at = target->filled, run; at < region.rows * region.row_size; at += run) {
        size_t column = at % region.row_size;
        run = region.row_size - column;
        memset(buffer_address(buffer) + at / region.row_size * region.stride + column, 0, run);
    }
}

static struct error *make_room(struct read_target *target)
{
    for (size_t extra = target->extra;; extra /= 2) {
        struct error *error = buffer_resize(target->buffer, target->needed + extra);
        if (!error || extra == 0)
            return error;
        error_unref(error);
    }
}

struct error *read_target_do_work(struct read_target *target)
{
    size_t count = target->spare_count;
    target->has_work = false;
    target->spare_count = 0;
    if (zeroes_the_rest(target)) {
        zero_the_rest(target);
        return NULL;
    }
    struct error *error = make_room(target);
    if (!error)
        buffer_write(target->buffer, target->filled - count, target->spare, count);
    return error;
}
