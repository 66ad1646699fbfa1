/*
 * Stops a thread that computes without a core, until the daemon gives it a permit: see turn.h.
 *
 * The timer counts the thread's CPU time, and Linux sends its signal on the way back to user space.
 * So it interrupts no system call, and a thread that sleeps is left alone. The thread waits inside
 * the handler, and may hold any lock there.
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
    bool has_stopped; /* in its present loan */
    struct thread_times went_on;
};

/* Before the plugin is loaded, which may want the signal for itself. */
void cpu_timers_handle_signal(void);

/* On that thread. If Linux refuses a timer, the thread never stops. */
void cpu_timer_init(struct cpu_timer *timer, struct host_thread *thread);

/* From any thread. It runs until it finds that its thread has a core, or needs none. */
void cpu_timer_start(struct cpu_timer *timer);
