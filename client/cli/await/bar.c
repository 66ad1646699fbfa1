#include "client/cli/await/bar.h"

#include "client/cli/output/colour.h"
#include "client/cli/output/text.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    CELLS = 20,
    MARK_CELLS = 3, /* cells in the mark that moves to and fro */
};

static bool drawn;

bool bar_is_possible(void)
{
    return colour_is_terminal(stderr);
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static size_t columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static char *gauge(uint64_t done, uint64_t total, uint64_t elapsed)
{
    char cells[CELLS + 1] = "";
    memset(cells, '-', CELLS);
    if (!total) {
        int way = CELLS - MARK_CELLS;
        int turn = (int)(elapsed / 100000000 % (uint64_t)(2 * way));
        memset(cells + way - abs(turn - way), '#', MARK_CELLS);
        return g_strdup_printf("[%s]", cells);
    }
    double share = (double)MIN(done, total) / (double)total;
    memset(cells, '#', (size_t)(share * CELLS));
    return g_strdup_printf("[%s] %3d%%", cells, (int)(share * 100));
}

void bar_draw(uint64_t done, uint64_t total, uint64_t elapsed, const char *caption)
{
    if (is_in_background()) {
        drawn = false;
        return;
    }
    uint64_t seconds = elapsed / 1000000000;
    g_autofree char *front = gauge(done, total, elapsed);
    g_autofree char *line = g_strdup_printf("%s  %" PRIu64 ":%02" PRIu64 "  %s", front,
                                            seconds / 60, seconds % 60, caption);
    g_autofree char *fitting = text_fit(line, columns() - 1);
    fprintf(stderr, "\r%s\033[K", fitting);
    drawn = true;
}

void bar_clear(void)
{
    if (drawn)
        fputs("\r\033[K", stderr);
    drawn = false;
}
