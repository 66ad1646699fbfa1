/* Threads that run kernels, and the processors that they may use. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

enum {
    CPUS_MAX = 1 << 14,
    CPU_ANY = -1, /* of `thread_cpus` */
};

struct cpu_mask {
    cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
};

/* Those that the daemon was started on. A host copies them before it has threads. */
extern struct cpu_mask thread_cpus;

/*
 * Starts a thread with the stack that kernels are promised, pinned to its processor if the system
 * lets it. 0 or -errno.
 */
int thread_start_on(int cpu, void *(*run)(void *), void *context, pthread_t *thread);

/*
 * These are about the calling thread. The first two move nothing. They name its processor, and
 * those that it keeps to if that is CPU_ANY.
 */
void thread_set_cpu(int cpu);
void thread_set_cpus(const struct cpu_mask *cpus);
void thread_pin(void);
void thread_unpin(void);
bool thread_is_pinned(void); /* to anything but `thread_cpus` */

/* Makes the libraries that kernels use start no threads of their own, unless the user has said. */
void thread_limit_libraries(void);

/* Like SIG_IGN, except that the programs which kernels start do not inherit it. */
void thread_ignore_signal(int number);
