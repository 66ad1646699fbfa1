#include "daemon/store/heap.h"

#include <jemalloc/jemalloc.h>
#include <stdio.h>

/*
 * An arena lets freed pages go only while it is in use. The arenas of malloc() come first, and
 * those of the stores, which see to themselves, after them.
 */
void heap_release(bool all)
{
    unsigned count = 0;

    /* TSan has a malloc() of its own, and cannot see how jemalloc publishes a new arena. */
#ifndef __SANITIZE_THREAD__
    mallctl("opt.narenas", &count, &(size_t){sizeof count}, NULL, 0);
#endif
    for (unsigned arena = 0; arena < count; arena++) {
        char name[32];
        (void)snprintf(name, sizeof name, "arena.%u.%s", arena, all ? "purge" : "decay");
        mallctl(name, NULL, NULL, NULL, 0);
    }
}
