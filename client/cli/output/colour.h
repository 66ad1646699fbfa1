/* Colours. Only a terminal gets them, and not with NO_COLOR or TERM=dumb. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum colour {
    COLOUR_PLAIN, /* ends any other */
    COLOUR_BOLD,
    COLOUR_DIM,
    COLOUR_RED,
    COLOUR_GREEN,
    COLOUR_YELLOW,
    COLOUR_CYAN,
};

/* Whether it is a terminal that obeys escape sequences, whatever NO_COLOR says. */
bool colour_is_terminal(FILE *stream);

/* The escape sequence that begins a colour, or "" if the stream gets none. */
const char *colour_code(FILE *stream, enum colour colour);

enum colour colour_of_job(int state, int phase);
