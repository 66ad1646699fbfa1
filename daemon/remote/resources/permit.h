/*
 * Sharing the cores with host threads that have none: those that overstay (loan.h), and those of
 * blocking kernels. A timer on its CPU time stops such a thread every few milliseconds. Its
 * *permit* is then queued as a task of its flow, and the worker that takes it leaves its own core
 * idle while the thread goes on (lend/throttle.h). So about as many threads compute as there are
 * workers, none gets more than its flow's share, and one that sleeps costs nothing.
 *
 * Linux offers an ordinary user no other way. Lowering a thread's priority cannot be undone, and
 * means nothing between cgroups. SIGSTOP or a plain signal would interrupt system calls. A CPU
 * timer does not, on kernels with CONFIG_POSIX_CPU_TIMERS_TASK_WORK, which Debian's have.
 *
 * Call these functions under the host's mutex. `index` is that of a thread.
 */
#pragma once

#include "daemon/remote/host/host.h"

/* How long a permit lasts. */
enum {
    PERMIT_FIRST_NS = 5000000, /* for a thread whose timer has just been started */
    PERMIT_LONGEST_NS = 50000000,
};

/* Notes that the thread has ended its step, and how long it has computed without a permit. */
void permit_note_return(struct host *host, unsigned index);

/* Charges this worker's task for what the scheduler's threads have computed without permits. */
void permits_charge(struct host *host, unsigned scheduler);

/* Queues the thread's permit if it has stopped for one. */
void permit_queue_if_due(struct host *host, unsigned index);

/*
 * Call it before taking the core from the thread. Returns whether this worker now holds the permit,
 * which it must give to throttle_return_permit().
 */
bool permit_take(struct host *host, unsigned index);
