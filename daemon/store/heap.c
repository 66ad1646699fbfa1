#include "daemon/store/heap.h"

#include "daemon/store/reclaimer.h"

#include <jemalloc/jemalloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SMALL_HEAP = 32 << 20 /* giving back all of it takes a few milliseconds */
};

static atomic_bool wants_all;

/* Whether the process has few resident pages that are private and anonymous. */
static bool is_small(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    bool is_known = file && fgets(text, sizeof text, file);
    if (file)
        (void)fclose(file);
    char *rest = text + strcspn(text, " ");
    size_t resident = strtoull(rest, &rest, 10);
    size_t shared = strtoull(rest, NULL, 10);
    return is_known && (resident - shared) * (size_t)sysconf(_SC_PAGESIZE) < SMALL_HEAP;
}

/*
 * jemalloc lets an arena's freed pages go only while that arena is in use, so this tells it to. It
 * passes over the stores' arenas, which are numbered after those of malloc().
 */
static void release(struct reclaimer *reclaimer)
{
    (void)reclaimer;
    bool all = atomic_exchange(&wants_all, false);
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

void heap_release(bool all)
{
    static struct reclaimer reclaimer = {.run_round = release};
    if (all)
        atomic_store(&wants_all, true);
    if (is_small())
        release(&reclaimer);
    else
        reclaimer_request(&reclaimer);
}
