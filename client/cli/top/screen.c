#include "client/cli/top/screen.h"

#include "client/cli/output/colour.h"
#include "client/cli/output/text.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The alternate screen, without a cursor. */
#define ENTER "\033[?1049h\033[?25l"
#define LEAVE "\033[?25h\033[?1049l"

static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};

static struct termios original;
static bool has_keyboard;
static volatile sig_atomic_t is_open, is_stale;

/* These two run in signal handlers. */
static void enter(void)
{
    struct termios raw = original;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    (void)!write(STDOUT_FILENO, ENTER, strlen(ENTER));
}

static void leave(void)
{
    (void)!write(STDOUT_FILENO, LEAVE, strlen(LEAVE));
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &original);
}

/* It acts at once, because the program may be in a call to a daemon that does not answer. */
static void on_signal(int number)
{
    int saved = errno;
    is_stale = 1;
    if (number != SIGWINCH) {
        struct sigaction own;
        sigset_t itself;
        sigemptyset(&itself);
        sigaddset(&itself, number);
        if (is_open)
            leave();
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
        sigprocmask(SIG_UNBLOCK, &itself, NULL);
        raise(number);
        sigaction(number, &own, NULL);
        if (is_open)
            enter();
    }
    errno = saved;
}

void screen_open(void)
{
    has_keyboard = tcgetattr(STDIN_FILENO, &original) == 0;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction before;
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
    is_open = 1;
    enter();
}

void screen_close(void)
{
    if (is_open)
        leave();
    is_open = 0;
}

static struct winsize screen_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_row || !size.ws_col)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    return size;
}

size_t screen_rows(void)
{
    return screen_size().ws_row;
}

/* Each line is cleared first: after a line that fills its row, that would take its last letter. */
void screen_show(const char *lines)
{
    is_stale = 0;
    struct winsize size = screen_size();
    g_auto(GStrv) rows = g_strsplit(lines, "\n", -1);
    size_t count = g_strv_length(rows);
    g_autoptr(GString) picture = g_string_new(NULL);
    for (size_t i = 0; i < size.ws_row; i++) {
        g_autofree char *row = text_fit(i < count ? rows[i] : "", size.ws_col);
        bool is_heading = *row && (i == 0 || !*rows[i - 1]);
        g_string_append_printf(picture, "\033[%zuH\033[K%s%s%s", i + 1,
                               is_heading ? colour_code(stdout, COLOUR_BOLD) : "", row,
                               is_heading ? colour_code(stdout, COLOUR_PLAIN) : "");
    }
    fputs(picture->str, stdout);
    fflush(stdout);
}

static enum screen_event read_key(void)
{
    char key;
    ssize_t got = read(STDIN_FILENO, &key, 1);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return SCREEN_TIME;
    return got <= 0 || key == 'q' || key == 'Q' ? SCREEN_QUIT : SCREEN_REDRAW;
}

enum screen_event screen_wait(int64_t timeout)
{
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGWINCH);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    struct pollfd keys = {.fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN};
    struct timespec length = {timeout / 1000000000, timeout % 1000000000};
    bool pressed = !is_stale && ppoll(&keys, 1, &length, &before) > 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (pressed)
        return read_key();
    return is_stale ? SCREEN_REDRAW : SCREEN_TIME;
}
