/* One line on standard error that shows how a wait is going. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether standard error is a terminal that can redraw a line. */
bool bar_is_possible(void);

/* With a `total` of 0 the bar moves to and fro. `elapsed` is in nanoseconds. */
void bar_draw(uint64_t done, uint64_t total, uint64_t elapsed, const char *caption);

/* Removes the line, if it is there. */
void bar_clear(void);
