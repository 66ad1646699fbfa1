/* The short-lived threads that fill and empty the stores. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

/* The main thread's processors, since the caller may be pinned. Empty if they cannot be read. */
static inline cpu_set_t store_thread_cores(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(getpid(), sizeof cores, &cores) < 0)
        CPU_ZERO(&cores);
    return cores;
}

/* Starts a thread that takes no signals, on `cores`, or on the caller's if that is empty. */
static inline bool store_thread_start(const cpu_set_t *cores, void *(*run)(void *), void *context,
                                      pthread_t *thread)
{
    pthread_attr_t attributes;
    sigset_t signals;
    sigfillset(&signals);
    if (pthread_attr_init(&attributes) != 0)
        return false;
    bool has_started = (CPU_COUNT(cores) == 0 ||
                        pthread_attr_setaffinity_np(&attributes, sizeof *cores, cores) == 0) &&
                       pthread_attr_setsigmask_np(&attributes, &signals) == 0 &&
                       pthread_create(thread, &attributes, run, context) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}
