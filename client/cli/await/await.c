#include "client/cli/await/await.h"

#include "client/cli/await/bar.h"
#include "client/cli/await/wait-edge.h"
#include "client/cli/command/interrupt.h"
#include "client/cli/info/job-words.h"
#include "client/cli/output/report.h"

#include <errno.h>
#include <glib.h>

#define REDRAW PHL_MS(100)

int await_open(phl_connection *connection, phl_id id, struct awaited *awaited)
{
    *awaited = (struct awaited){0};
    int error = phl_outcome_open(connection, id, &awaited->outcome);
    if (!error) /* once it has been asked for an id, the daemon finds it without a search */
        error = phl_outcome_id(awaited->outcome, &awaited->id);
    return error ? report_call(error) : CODE_SUCCESS;
}

int64_t await_time_left(int64_t start, int64_t timeout)
{
    int64_t left = timeout - (g_get_monotonic_time() - start) * 1000;
    return timeout == PHL_FOREVER ? timeout : MAX(left, 0);
}

static void note_state(phl_outcome outcome, int state, void *awaited)
{
    (void)outcome;
    ((struct awaited *)awaited)->state = state;
}

static size_t count_final(const struct awaited *all, size_t count)
{
    size_t final = 0;
    for (size_t i = 0; i < count; i++)
        final += all[i].state != PHL_PENDING;
    return final;
}

static phl_id first_pending(const struct awaited *all, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (all[i].state == PHL_PENDING)
            return all[i].id;
    return 0;
}

static void draw(phl_connection *connection, const struct awaited *all, size_t count,
                 uint64_t elapsed)
{
    phl_job_info *info;
    if (count > 1) {
        size_t final = count_final(all, count);
        g_autofree char *caption = g_strdup_printf("%zu of %zu have ended", final, count);
        bar_draw(final, count, elapsed, caption);
    } else if (phl_job_info_get(connection, all->id, &info) == 0) {
        g_autofree char *caption = words_activity(info);
        bar_draw(info->progress_done, info->progress_total, elapsed, caption);
        phl_job_info_free(info);
    }
}

/* Returns the descriptor to sleep on, or a negative errno. */
static int subscribe(phl_connection *connection, struct awaited *all, size_t count)
{
    int error = 0;
    for (size_t i = 0; !error && i < count; i++) {
        all[i].state = PHL_PENDING;
        error = phl_notify(all[i].outcome, note_state, &all[i]);
    }
    if (!error) /* fetches the states of those that are already final */
        error = phl_flush(connection);
    return error ? error : phl_descriptor(connection);
}

/*
 * Whether the outcome was still pending when the daemon went away. The library reports those as
 * failed.
 */
static bool was_cut_off(const struct awaited *awaited)
{
    char result[PHL_RESULT_MAX];
    int state = phl_poll(awaited->outcome);
    return state <= PHL_PENDING || (state == PHL_ERROR && phl_result(awaited->outcome, result,
                                                                     sizeof result) == -ECONNRESET);
}

static int check_daemon(phl_connection *connection, struct awaited *all, size_t count,
                        size_t needed)
{
    if (phl_flush(connection) == 0)
        return CODE_SUCCESS;
    for (size_t i = 0; i < count; i++)
        all[i].state = was_cut_off(&all[i]) ? PHL_PENDING : phl_poll(all[i].outcome);
    return count_final(all, count) >= needed ? CODE_SUCCESS : report_call(phl_flush(connection));
}

int await_some(phl_connection *connection, struct awaited *all, size_t count, size_t needed,
               int64_t timeout)
{
    int64_t start = g_get_monotonic_time();
    int64_t drawn = start; /* so a short wait draws nothing */
    bool has_bar = all->id && bar_is_possible();
    struct wait_edge edge = {0};
    interrupt_catch();
    int fd = subscribe(connection, all, count);
    if (fd < 0 && fd != -ECONNRESET)
        return report_call(fd);

    while (fd >= 0 && phl_dispatch(connection, 0) >= 0 && count_final(all, count) < needed) {
        int64_t sleep_time = await_time_left(start, timeout);
        if (sleep_time == 0 || interrupt_caught())
            break;
        if (has_bar && await_time_left(drawn, REDRAW) == 0) {
            drawn = g_get_monotonic_time();
            draw(connection, all, count, (uint64_t)(drawn - start) * 1000);
        }
        if (has_bar && (sleep_time == PHL_FOREVER || sleep_time > REDRAW))
            sleep_time = REDRAW;
        wait_edge_set(&edge, connection, first_pending(all, count));
        interrupt_sleep(fd, sleep_time);
    }
    wait_edge_set(&edge, connection, 0);
    bar_clear();
    return check_daemon(connection, all, count, needed);
}
