/* The whole terminal, borrowed. Any signal that ends or stops the program gives it back first. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum screen_event {
    SCREEN_TIME,   /* the time is up, or nothing happened that matters */
    SCREEN_REDRAW, /* it was resized or resumed */
    SCREEN_QUIT,
};

void screen_open(void);
void screen_close(void);

size_t screen_rows(void);

/* Shows as much of the lines as fits. One that follows an empty line is a heading. */
void screen_show(const char *lines);

enum screen_event screen_wait(int64_t timeout);
