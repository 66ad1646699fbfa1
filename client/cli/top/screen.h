/*
 * Full-screen output on the terminal. A signal that ends or stops the program restores the terminal
 * first.
 */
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

/* Shows as much of the lines as fits. The first, and each that follows an empty line, is bold. */
void screen_show(const char *lines);

/* Waits for up to `timeout` nanoseconds for a key or a change of the terminal. */
enum screen_event screen_wait(int64_t timeout);
