#include "daemon/io/file/landing.h"

#include "daemon/base/offload.h"
#include "daemon/runtime/value/contents.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    LEAST_GROWTH = 64 << 10
};

static size_t least(size_t one, size_t other)
{
    return one < other ? one : other;
}

static void plan_room(struct landing *landing, size_t needed, size_t extra)
{
    landing->has_work = true;
    landing->needed = needed;
    landing->extra = least(extra, landing->wanted - needed);
}

struct error *landing_begin(struct landing *landing, struct buffer *buffer, size_t wanted,
                            size_t guess)
{
    landing->buffer = buffer;
    landing->wanted = wanted;
    if (!buffer_is_fixed(buffer)) {
        plan_room(landing, 0, guess);
        return NULL;
    }
    if (wanted == buffer_size(buffer))
        return buffer_resize(buffer, wanted);
    return error_new(-ERANGE, "the value's size is fixed at %zu bytes: ask for so many",
                     buffer_size(buffer));
}

void landing_expect(struct landing *landing, size_t guess)
{
    size_t size = buffer_size(landing->buffer);
    if (guess > size)
        plan_room(landing, size, guess - size);
}

size_t landing_spare_size(const struct landing *landing)
{
    if (landing->filled < buffer_size(landing->buffer))
        return 0;
    return least(LANDING_SPARE, landing->wanted - landing->filled);
}

void landing_add(struct landing *landing, size_t count)
{
    size_t filled = landing->filled;
    if (landing_spare_size(landing) > 0) {
        plan_room(landing, filled + count, filled > LEAST_GROWTH ? filled : LEAST_GROWTH);
        landing->spare_count = count;
    }
    landing->filled += count;
}

void landing_end(struct landing *landing)
{
    landing->has_ended = true;
    plan_room(landing, landing->filled, 0);
}

static bool zeroes_the_rest(const struct landing *landing)
{
    return landing->has_ended && buffer_is_fixed(landing->buffer);
}

size_t landing_work_size(const struct landing *landing)
{
    if (!zeroes_the_rest(landing))
        return buffer_resize_cost(landing->buffer, landing->needed + landing->extra);
    struct region region = buffer_region(landing->buffer);
    size_t rest = region.rows * region.row_size - landing->filled;
    return region.rows > 1 ? rest + rest / region.row_size * BULK_BYTES_PER_ROW : rest;
}

static void zero_the_rest(struct landing *landing)
{
    struct buffer *buffer = landing->buffer;
    struct region region = buffer_region(buffer);
    for (size_t at = landing->filled, run; at < region.rows * region.row_size; at += run) {
        size_t column = at % region.row_size;
        run = region.row_size - column;
        memset(buffer_address(buffer) + at / region.row_size * region.stride + column, 0, run);
    }
}

static struct error *make_room(struct landing *landing)
{
    for (size_t extra = landing->extra;; extra /= 2) {
        struct error *error = buffer_resize(landing->buffer, landing->needed + extra);
        if (!error || extra == 0)
            return error;
        error_unref(error);
    }
}

struct error *landing_do_work(struct landing *landing)
{
    size_t count = landing->spare_count;
    landing->has_work = false;
    landing->spare_count = 0;
    if (zeroes_the_rest(landing)) {
        zero_the_rest(landing);
        return NULL;
    }
    struct error *error = make_room(landing);
    if (!error)
        buffer_write(landing->buffer, landing->filled - count, landing->spare, count);
    return error;
}
