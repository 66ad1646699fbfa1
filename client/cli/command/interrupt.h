/* Catches Ctrl-C, SIGTERM and SIGHUP, for a command that must clean up before it ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Starts to catch the signals. The first is only recorded, and the same one again ends the program.
 * A signal that is ignored stays ignored. Only interrupt_sleep() is cut short by them.
 */
void interrupt_catch(void);

/* Returns the number of the signal that was caught, or 0. */
int interrupt_caught(void);

/*
 * Sleeps until `fd` is readable or `timeout` nanoseconds have passed. `fd` may be -1, and a
 * negative timeout means none. It returns early on a signal, and at once if one was caught before.
 * Returns whether `fd` is readable.
 */
bool interrupt_sleep(int fd, int64_t timeout);

/*
 * Stops catching the signals. If one was caught, it ends the program by that signal, so that a
 * shell's loop ends too.
 */
void interrupt_reraise(void);
