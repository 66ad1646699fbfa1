/* Starting the threads that run kernels, and choosing the processors that they may use. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

enum {
    CPUS_MAX = 1 << 14,
    CPU_ANY = -1, /* any of `thread_cpus` */
};

struct cpu_mask {
    cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
};

/* The processors that the daemon was started on. A host copies them before it has threads. */
extern struct cpu_mask thread_cpus;

/*
 * Starts a thread with the stack that kernels are promised, pinned to `cpu` if the system allows.
 * Returns 0 or a negative errno.
 */
int thread_start_on(int cpu, void *(*run)(void *), void *context, pthread_t *thread);

/*
 * These set where thread_pin() puts the calling thread: on `cpu`, or on `cpus` if that is CPU_ANY.
 * Neither moves it. `cpus` must last as long as the thread.
 */
void thread_set_cpu(int cpu);
void thread_set_cpus(const struct cpu_mask *cpus);

/* These move the calling thread to its own processors, and back to all of `thread_cpus`. */
void thread_pin(void);
void thread_unpin(void);
bool thread_is_pinned(void); /* to anything but `thread_cpus` */

/* Has OpenMP and BLAS libraries start no threads, unless the environment says otherwise. */
void thread_limit_libraries(void);

/* Like SIG_IGN, except that the programs which kernels start do not inherit it. */
void thread_ignore_signal(int number);
