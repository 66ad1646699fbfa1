/*
 * A host counts its unfinished children and its memory as the daemon does. It tells the daemon of
 * each change of 1/4096 of a limit, and learns from the answer whether the user has reached it.
 */
#pragma once

/* Sets up the budget and the quota of `this_host`. */
void usage_init(void);

/* Tells the daemon of any decrease, however small, for a host that has run out of jobs. */
void usage_flush(void);
