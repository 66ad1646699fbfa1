/* Ctrl-C, SIGTERM and SIGHUP, for a command that has something to finish first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * From now on the first of these signals is only noted, and the same one again ends the program.
 * One that is ignored stays so. No system call is cut short but the one in interrupt_sleep().
 */
void interrupt_catch(void);

/* The number of the signal that came, or 0. */
int interrupt_caught(void);

/*
 * Sleeps until `fd` is readable, unless that is -1, or for `timeout` nanoseconds, unless that is
 * negative. It returns early on a signal, and at once after one was caught. Says if `fd` is ready.
 */
bool interrupt_sleep(int fd, int64_t timeout);

/*
 * Stops catching them, and ends the program by the one that was caught, if one was, so that a
 * shell's loop ends too.
 */
void interrupt_reraise(void);
