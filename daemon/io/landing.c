#include "daemon/io/landing.h"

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

/* Makes room for `needed` bytes, and for as many of `extra` more as the store allows. */
static struct refusal make_room(struct landing *landing, size_t needed, size_t extra)
{
    for (extra = least(extra, landing->wanted - needed);; extra /= 2) {
        struct refusal refusal = buffer_resize(landing->buffer, needed + extra);
        if (!refusal.code || extra == 0)
            return refusal;
    }
}

struct refusal landing_begin(struct landing *landing, struct buffer *buffer, size_t wanted,
                             size_t guess)
{
    static _Thread_local char why[128];
    landing->buffer = buffer;
    landing->wanted = wanted;
    if (!buffer_is_fixed(buffer))
        return make_room(landing, 0, guess);
    if (wanted == buffer_size(buffer))
        return buffer_resize(buffer, wanted);
    (void)snprintf(why, sizeof why, "the value's size is fixed at %zu bytes: ask for so many",
                   buffer_size(buffer));
    return REFUSED(ERANGE, why);
}

struct refusal landing_expect(struct landing *landing, size_t guess)
{
    size_t size = buffer_size(landing->buffer);
    return guess > size ? make_room(landing, size, guess - size) : ACCEPTED;
}

size_t landing_spare_size(const struct landing *landing)
{
    if (landing->filled < buffer_size(landing->buffer))
        return 0;
    return least(LANDING_SPARE, landing->wanted - landing->filled);
}

struct refusal landing_add(struct landing *landing, size_t count)
{
    size_t filled = landing->filled;
    if (landing_spare_size(landing) > 0) {
        struct refusal refusal =
            make_room(landing, filled + count, filled > LEAST_GROWTH ? filled : LEAST_GROWTH);
        if (refusal.code)
            return refusal;
        buffer_write(landing->buffer, filled, landing->spare, count);
    }
    landing->filled += count;
    return ACCEPTED;
}

struct refusal landing_end(struct landing *landing)
{
    struct buffer *buffer = landing->buffer;
    if (!buffer_is_fixed(buffer))
        return buffer_resize(buffer, landing->filled);
    struct region region = buffer_region(buffer);
    for (size_t at = landing->filled, run; at < region.rows * region.row_size; at += run) {
        size_t column = at % region.row_size;
        run = region.row_size - column;
        memset(buffer_address(buffer) + at / region.row_size * region.stride + column, 0, run);
    }
    return ACCEPTED;
}
