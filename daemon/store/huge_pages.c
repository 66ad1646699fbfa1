/*
 * Most systems give a memfd no huge pages when it is allocated or touched, but MADV_COLLAPSE does
 * unless the administrator has denied them. It also zeroes them, which is most of its time. So for
 * a large hole, threads that last as long as the call share that work. They have the usual
 * priority, because one that lost its core inside the call would keep mmap_lock from the event
 * loop.
 */
#include "daemon/store/huge_pages.h"

#include "daemon/store/thread.h"
#include "proto/shared_map.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/param.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* since Linux 6.1 */
#endif

enum {
    SLICE = 2 * HUGE_PAGE,
    BYTES_PER_THREAD = 2 * SLICE,
    THREADS_MAX = 16,
};

struct hole {
    int fd;
    char *base;
    size_t end;
    atomic_size_t next;
};

/* Allocates a page first: Linux collapses no empty range, and uses that page's NUMA node. */
static int collapse(const struct hole *hole, size_t offset, size_t length)
{
    for (size_t done = 0; done < length; done += HUGE_PAGE)
        if (fallocate(hole->fd, 0, (off_t)(offset + done), 1) < 0)
            return -errno;
    return madvise(hole->base + offset, length, MADV_COLLAPSE) < 0 ? -errno : 0;
}

/* All threads give up once the system has no huge page to give. */
static void fill_slices(struct hole *hole)
{
    for (size_t offset; (offset = atomic_fetch_add(&hole->next, SLICE)) < hole->end;) {
        int code = collapse(hole, offset, MIN(SLICE, hole->end - offset));
        if (code && code != -EAGAIN && code != -EINTR)
            atomic_store(&hole->next, hole->end);
    }
}

static void *thread_main(void *hole)
{
    fill_slices(hole);
    return NULL;
}

/* Starts up to `wanted` threads on the other cores, and returns how many. */
static size_t start_helpers(struct hole *hole, size_t wanted, pthread_t *threads)
{
    if (wanted == 0)
        return 0;
    cpu_set_t cores = store_thread_cores();
    int own_core = sched_getcpu();
    if (own_core >= 0)
        CPU_CLR(own_core, &cores);
    wanted = MIN(wanted, (size_t)CPU_COUNT(&cores));
    size_t count = 0;
    while (count < wanted && store_thread_start(&cores, thread_main, hole, &threads[count]))
        count++;
    return count;
}

void huge_pages_fill(int fd, char *base, size_t offset, size_t length)
{
    size_t start = roundup(offset, (size_t)HUGE_PAGE);
    size_t end = (offset + length) / HUGE_PAGE * HUGE_PAGE;
    if (end <= start)
        return;
    struct hole hole = {fd, base, end, start};
    pthread_t threads[THREADS_MAX];
    size_t count =
        start_helpers(&hole, MIN((end - start) / BYTES_PER_THREAD, THREADS_MAX), threads);
    fill_slices(&hole);
    while (count > 0)
        pthread_join(threads[--count], NULL);
}
