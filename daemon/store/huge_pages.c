/*
 * Most systems give a memfd no huge pages when it is allocated or touched, but MADV_COLLAPSE does
 * unless the administrator has denied them. It also zeroes them, which is most of its time. So for
 * a large hole, threads that last as long as the call share that work. They run only on idle cores.
 */
#include "daemon/store/huge_pages.h"

#include "proto/shared_map.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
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
    pthread_mutex_t exit_lock; /* held by the caller for as long as it needs the helpers' ids */
};

/*
 * Linux collapses no range that is all hole, and takes the NUMA node from the page that is there.
 */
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
        int error = collapse(hole, offset, MIN(SLICE, hole->end - offset));
        if (error && error != -EAGAIN && error != -EINTR)
            atomic_store(&hole->next, hole->end);
    }
}

static void *help(void *context)
{
    struct hole *hole = context;
    if (sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}) == 0)
        fill_slices(hole);
    pthread_mutex_lock(&hole->exit_lock);
    pthread_mutex_unlock(&hole->exit_lock);
    return NULL;
}

/* Returns how many it started. The caller may be pinned, so they get the main thread's cores. */
static size_t start_helpers(struct hole *hole, size_t wanted, pthread_t *threads)
{
    cpu_set_t cores;
    pthread_attr_t attributes;
    if (wanted == 0 || sched_getaffinity(getpid(), sizeof cores, &cores) < 0 ||
        pthread_attr_init(&attributes) != 0)
        return 0;
    int own_core = sched_getcpu();
    if (own_core >= 0)
        CPU_CLR(own_core, &cores);
    wanted = MIN(wanted, (size_t)CPU_COUNT(&cores));
    sigset_t signals;
    sigfillset(&signals);
    size_t count = 0;
    if (pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores) == 0 &&
        pthread_attr_setsigmask_np(&attributes, &signals) == 0)
        while (count < wanted && pthread_create(&threads[count], &attributes, help, hole) == 0)
            count++;
    pthread_attr_destroy(&attributes);
    return count;
}

/* A busy core could keep a helper waiting for long. The caller's is idle while it joins them. */
static void pull_helpers(const pthread_t *threads, size_t count)
{
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(MAX(sched_getcpu(), 0), &core);
    for (size_t i = 0; i < count; i++)
        pthread_setaffinity_np(threads[i], sizeof core, &core);
}

void huge_pages_fill(int fd, char *base, size_t offset, size_t length)
{
    size_t start = roundup(offset, (size_t)HUGE_PAGE);
    size_t end = (offset + length) / HUGE_PAGE * HUGE_PAGE;
    if (end <= start)
        return;
    struct hole hole = {fd, base, end, start, PTHREAD_MUTEX_INITIALIZER};
    pthread_t threads[THREADS_MAX];
    pthread_mutex_lock(&hole.exit_lock);
    size_t count =
        start_helpers(&hole, MIN((end - start) / BYTES_PER_THREAD, THREADS_MAX), threads);
    fill_slices(&hole);
    pull_helpers(threads, count);
    pthread_mutex_unlock(&hole.exit_lock);
    while (count > 0)
        pthread_join(threads[--count], NULL);
}
