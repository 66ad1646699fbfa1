/* Reporting a crash on the thread that caused it, even if its stack has overflowed. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* A stack for signal handlers. It may be a local variable of the thread's first function. */
struct crash_stack {
    bool used;
    char bytes[64 << 10];
};

/* Makes it this thread's signal stack, unless the thread has one. */
void crash_stack_use(struct crash_stack *stack);
void crash_stack_drop(struct crash_stack *stack);

/*
 * Has `report` called, as a signal handler, for a fault or abort that began in this process. What
 * stdout has buffered is written first. Afterwards the signal has the effect that it would have had
 * without this.
 */
void crash_report_to(void (*report)(const siginfo_t *info, void *interrupted));
