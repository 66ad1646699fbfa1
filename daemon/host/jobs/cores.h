/*
 * The threads of a host that run jobs. A host has no cores of its own, so that one scheduler, the
 * daemon's, decides what runs on the machine. Each thread sleeps until a worker of the daemon lends
 * it a core (protocol/handoff.h), works in one of the host's executors, and gives the core back.
 */
#pragma once

/* Makes the threads' state, the scheduler of blocking kernels and that of `default`. */
void cores_init(void);

/* Starts the thread with that index, on `cpu`. Calls must not overlap. */
void cores_start_thread(unsigned index, int cpu);

/* Starts the CPU timer of a thread whose worker has stopped waiting for it. */
void cores_preempt(unsigned index);

/* Makes the caller the only thread of a single-threaded host, until cores_await_return(). */
void cores_serve_alone(void);

/* Waits until every thread has given its core back. The host must have no jobs left. */
void cores_await_return(void);
