#include "daemon/sched/thread.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

typedef cpu_set_t cpu_mask[CPUS_MAX / CPU_SETSIZE];

static int fill_mask(cpu_mask mask, int cpu)
{
    CPU_ZERO_S(sizeof(cpu_mask), mask);
    if (cpu != CPU_ANY)
        CPU_SET_S((size_t)cpu, sizeof(cpu_mask), mask);
    else if (sched_getaffinity(getpid(), sizeof(cpu_mask), mask) < 0) /* the caller may be pinned */
        return -errno;
    return 0;
}

int thread_start_on(int cpu, void *(*run)(void *), void *context, pthread_t *thread)
{
    cpu_mask mask;
    pthread_attr_t attributes;
    if (fill_mask(mask, cpu) < 0)
        return -errno;
    pthread_attr_init(&attributes);
    int error = pthread_attr_setaffinity_np(&attributes, sizeof mask, mask);
    if (!error)
        error = pthread_create(thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    return -error;
}

int thread_move(pthread_t thread, int cpu)
{
    cpu_mask mask;
    return fill_mask(mask, cpu) < 0 ? -errno : -pthread_setaffinity_np(thread, sizeof mask, mask);
}
