/*
 * Stops a thread that computes without a core, until the daemon gives it a permit
 * (protocol/handoff.h). So about as many threads compute as there are workers.
 *
 * The timer counts the thread's CPU time, and Linux sends its signal on the way back to user space.
 * So it interrupts no system call, and a thread that sleeps is left alone. That needs
 * CONFIG_POSIX_CPU_TIMERS_TASK_WORK, which Debian's kernels have. The thread waits inside the
 * signal handler, and may hold any lock there.
 *
 * Linux offers an ordinary user no other way. Lowering a thread's priority cannot be undone, and
 * means nothing between cgroups. SIGSTOP or a plain signal would interrupt system calls.
 */
#pragma once

#include "daemon/host/protocol/protocol.h"

#include <time.h>

struct thread_times {
    uint64_t wall, cpu;
    long sleeps;
};

struct cpu_timer {
    timer_t id;
    struct host_thread *thread;
    atomic_bool exists, is_started;
    bool has_stopped; /* the thread has waited for a permit during its present loan */
    struct thread_times resumed;
};

/* Installs the handler. It is called before the plugin is loaded, which may want the signal too. */
void cpu_timers_handle_signal(void);

/* Makes a timer for the calling thread. If Linux refuses that, the thread is never stopped. */
void cpu_timer_init(struct cpu_timer *timer, struct host_thread *thread);

/* From any thread. The timer repeats until it finds that its thread has a core or needs none. */
void cpu_timer_start(struct cpu_timer *timer);
