#include "daemon/runtime/value/poison.h"

#include <sys/param.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): they are ASan's names */
__attribute__((weak, visibility("default"))) void
__asan_poison_memory_region(const volatile void *bytes, size_t size);
__attribute__((weak, visibility("default"))) void
__asan_unpoison_memory_region(const volatile void *bytes, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

enum {
    GRANULE = 8 /* the bytes for which ASan keeps one state */
};

bool poison_is_on;

void poison_init(void)
{
    poison_is_on = __asan_poison_memory_region && __asan_unpoison_memory_region;
}

COLD_PATH void unpoison(const void *bytes, size_t size)
{
    __asan_unpoison_memory_region(bytes, size);
}

COLD_PATH void poison_around(const char *data, size_t size, struct region region)
{
    if (size == 0)
        return;
    /* By whole granules, so that the holders of two parts agree on one that they share. */
    for (size_t row = 0, at = region.offset; row < region.rows; row++, at += region.stride)
        unpoison(data + at, MIN(roundup(at + region.row_size, GRANULE), size) - at);
    __asan_poison_memory_region(data - RED_ZONE_BEFORE, RED_ZONE_BEFORE);
    __asan_poison_memory_region(data + size, RED_ZONE_AFTER);
}
