/* Hearing of a crash on the thread that caused it, also when its stack has overflowed. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Room for a signal handler. It may be a local variable of the thread's first function. */
struct crash_stack {
    bool used;
    char bytes[64 << 10];
};

void crash_stack_use(struct crash_stack *stack);
void crash_stack_drop(struct crash_stack *stack);

/*
 * Has `report` called, as a signal handler, for an error or abort that began in this process.
 * Standard output gets what is in its buffer, and the signal then takes the times that it would
 * have.
 */
void crash_report_to(void (*report)(const siginfo_t *info, void *interrupted));
