/* The progress bar: one line on standard error that shows how a wait is going. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether standard error is a terminal that can redraw a line. */
bool bar_is_possible(void);

/*
 * Draws or redraws the line. If `total` is 0, a mark moves to and fro. `elapsed` is in nanoseconds.
 */
void bar_draw(uint64_t done, uint64_t total, uint64_t elapsed, const char *caption);

/* Removes the line, if it is there. */
void bar_clear(void);
