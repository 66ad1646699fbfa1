#include "daemon/sched/thread.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

typedef cpu_set_t cpu_mask[CPUS_MAX / CPU_SETSIZE];

int thread_start_on(int cpu, void *(*run)(void *), void *context, pthread_t *thread)
{
    cpu_mask mask;
    pthread_attr_t attributes;
    CPU_ZERO_S(sizeof mask, mask);
    if (cpu != CPU_ANY)
        CPU_SET_S((size_t)cpu, sizeof mask, mask);
    else if (sched_getaffinity(getpid(), sizeof mask, mask) < 0) /* the caller may be pinned */
        return -errno;
    pthread_attr_init(&attributes);
    int error = pthread_attr_setaffinity_np(&attributes, sizeof mask, mask);
    if (!error)
        error = pthread_create(thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    return -error;
}

int thread_cpu(void)
{
    cpu_mask mask;
    if (sched_getaffinity(0, sizeof mask, mask) < 0 || CPU_COUNT_S(sizeof mask, mask) != 1)
        return CPU_ANY;
    int cpu = 0;
    while (!CPU_ISSET_S((size_t)cpu, sizeof mask, mask))
        cpu++;
    return cpu;
}
