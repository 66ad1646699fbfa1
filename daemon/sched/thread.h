/* Threads and the processors that they may use. */
#pragma once

#include <pthread.h>

enum {
    CPUS_MAX = 1 << 14,
    CPU_ANY = -1, /* of those that the process's first thread may use */
};

/* Both return 0 or -errno. */
int thread_start_on(int cpu, void *(*run)(void *), void *context, pthread_t *thread);

int thread_move(pthread_t thread, int cpu);
