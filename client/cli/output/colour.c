#include "client/cli/output/colour.h"

#include <phalanstery/inspect.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool colour_is_terminal(FILE *stream)
{
    const char *name = getenv("TERM");
    return name && *name && strcmp(name, "dumb") != 0 && isatty(fileno(stream));
}

static bool is_wanted(FILE *stream)
{
    /* A listing asks for each of its rows. */
    static FILE *last_stream;
    static bool wanted;
    if (stream != last_stream) {
        const char *no_color = getenv("NO_COLOR");
        wanted = !(no_color && *no_color) && colour_is_terminal(stream);
        last_stream = stream;
    }
    return wanted;
}

const char *colour_code(FILE *stream, enum colour colour)
{
    static const char *const codes[] = {
        [COLOUR_PLAIN] = "\033[0m", [COLOUR_BOLD] = "\033[1m",   [COLOUR_DIM] = "\033[2m",
        [COLOUR_RED] = "\033[31m",  [COLOUR_GREEN] = "\033[32m", [COLOUR_YELLOW] = "\033[33m",
        [COLOUR_CYAN] = "\033[36m",
    };
    return is_wanted(stream) ? codes[colour] : "";
}

enum colour colour_of_job(int state, int phase)
{
    switch (state) {
    case PHL_DONE:
        return COLOUR_GREEN;
    case PHL_ERROR:
        return COLOUR_RED;
    case PHL_CANCELED:
        return COLOUR_YELLOW;
    default:
        return phase == PHL_RUNNING ? COLOUR_CYAN : COLOUR_PLAIN;
    }
}
