/* top: samples of the daemon, on the whole screen or one after the other. */
#include "client/cli/await/await.h"
#include "client/cli/command/command.h"
#include "client/cli/command/parse.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/top/screen.h"
#include "client/cli/top/view.h"

static const char *interval_text, *count_text;
static int64_t interval = PHL_MS(1000);
static uint64_t count = 1;

static const struct flag flags[] = {
    {"interval", "SECONDS", "the time between samples; 1 by default", &interval_text},
    {"count", "N", "print N samples, or with 0 print them for ever", &count_text},
    {0},
};

static int check_top(char **operands)
{
    (void)operands;
    int code = interval_text ? parse_seconds("--interval", interval_text, &interval) : CODE_SUCCESS;
    if (!code && interval < PHL_MS(10))
        code = report(CODE_USAGE, "--interval is at least 0.01");
    return code || !count_text ? code : parse_count("--count", count_text, 0, INT64_MAX, &count);
}

static int advance(phl_connection *connection, sample **now, sample **before)
{
    sample_free(*before);
    *before = *now;
    return sample_take(connection, now);
}

static int print_samples(phl_connection *connection)
{
    g_autoptr(sample) now = NULL;
    g_autoptr(sample) before = NULL;
    int error = sample_take(connection, &now);
    for (uint64_t i = 0; !error && (!count || i < count) && !ferror(stdout); i++) {
        g_usleep((gulong)(interval / 1000));
        error = advance(connection, &now, &before);
        if (!error && common.json) {
            output_line(view_json(now, before));
        } else if (!error) {
            g_autofree char *text = view_text(now, before, SIZE_MAX);
            printf("%s%s", i ? "\n" : "", text);
            fflush(stdout);
        }
    }
    return error ? report_call(error) : CODE_SUCCESS;
}

/* Shows the sample for one interval. Returns false if the user quits or the output fails. */
static bool show_for_a_while(const sample *now, const sample *before)
{
    int64_t start = g_get_monotonic_time();
    enum screen_event event = SCREEN_REDRAW;
    do {
        if (event == SCREEN_REDRAW) {
            g_autofree char *text = view_text(now, before, screen_rows());
            screen_show(text);
        }
        event = screen_wait(await_time_left(start, interval));
    } while (event != SCREEN_QUIT && await_time_left(start, interval) > 0);
    return event != SCREEN_QUIT && !ferror(stdout);
}

static int show_live(phl_connection *connection)
{
    g_autoptr(sample) now = NULL;
    g_autoptr(sample) before = NULL;
    screen_open();
    int error = sample_take(connection, &now);
    while (!error && show_for_a_while(now, before))
        error = advance(connection, &now, &before);
    screen_close();
    return error ? report_call(error) : CODE_SUCCESS;
}

static int run_top(phl_connection *connection, char **operands)
{
    (void)operands;
    bool is_live = !common.json && !count_text && colour_is_terminal(stdout);
    return is_live ? show_live(connection) : print_samples(connection);
}

const struct command top_command = {
    .name = "top",
    .summary = "Watch the workers, job rates, store and sessions",
    .details = "On a terminal it fills the screen until you press q. Elsewhere, and with --json\n"
               "or --count, it prints one sample after each interval, and by default only one.\n\n"
               "Examples:\n"
               "  phalanstery top\n"
               "  phalanstery top --json --count 0 --interval 10 >>load.jsonl\n",
    .flags = flags,
    .check = check_top,
    .run_connected = run_top,
};
