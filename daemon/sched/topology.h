/* The cores that this process may use. */
#pragma once

#include <pthread.h>

/* The processors in the affinity mask. The caller frees *cpus. Returns their count, or -errno. */
int topology_cpus(int **cpus);

/*
 * The processors' worth of time that the CPU quotas of this process's cgroups allow, rounded up, or
 * 0 if there is no quota. `proc` is the folder with its `cgroup` and `mountinfo`: /proc/self.
 */
unsigned topology_quota(const char *proc);

/* Starts a thread that is pinned to a processor, or to none if `cpu` is negative. 0 or -errno. */
int thread_start_on(int cpu, void *(*run)(void *), void *context, pthread_t *thread);
