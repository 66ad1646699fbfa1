/* cancel and forget. Both go on past an id that is refused, and exit with the first such code. */
#include "client/cli/await/await.h"
#include "client/cli/command/command.h"
#include "client/cli/command/interrupt.h"
#include "client/cli/command/parse.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"

#include <phalanstery/inspect.h>

#include <errno.h>
#include <glib.h>
#include <unistd.h>

static const char *waits, *force, *all_ended;

static const struct flag cancel_flags[] = {
    {"wait", NULL, "return once their kernels have stopped", &waits},
    {"force", NULL, "kill the host of a fenced kernel that does not stop", &force},
    {0},
};

static void print_canceled(phl_id id, int found, size_t index)
{
    static const char *const words[][2] = {
        [PHL_BEFORE_START] = {"before_start", "was canceled before it started"},
        [PHL_AFTER_START] = {"after_start", "was canceled after it started"},
        [PHL_AFTER_END] = {"after_end", "had already ended"},
    };
    const char *const *word = words[CLAMP(found, PHL_BEFORE_START, PHL_AFTER_END)];
    if (common.json)
        output_array_add(index, json_pack("{so ss}", "id", output_id(id), "found", word[0]));
    else
        printf(ID_FORMAT " %s\n", id, word[1]);
}

/* Appends the job to `done`, with the outcome of its stopping if that is wanted. */
static int cancel_one(phl_connection *connection, phl_id id, GArray *done)
{
    struct awaited job;
    int code = await_open(connection, id, &job);
    if (code)
        return code;
    int found = (force ? phl_cancel_force : phl_cancel)(job.outcome);
    int error = found > 0 && waits ? phl_stopped(job.outcome, &job.outcome) : found;
    if (error < 0)
        return report_call(error);
    print_canceled(id, found, done->len);
    g_array_append_val(done, job);
    return CODE_SUCCESS;
}

static int cancel_jobs(phl_connection *connection, char **operands)
{
    g_autoptr(GArray) done = g_array_new(FALSE, FALSE, sizeof(struct awaited));
    int first = CODE_SUCCESS;
    int code = CODE_SUCCESS;
    for (; *operands && code != CODE_UNREACHABLE; operands++) {
        code = cancel_one(connection, parse_checked_id(*operands), done);
        first = first ? first : code;
    }
    if (common.json)
        output_array_finish(done->len);
    fflush(stdout);
    if (waits && done->len && code != CODE_UNREACHABLE)
        code = await_some(connection, (void *)done->data, done->len, done->len, PHL_FOREVER);
    interrupt_reraise();
    return first ? first : code;
}

const struct command cancel_command = {
    .name = "cancel",
    .summary = "Cancel jobs",
    .details = "Their children and the jobs that start after them are canceled too. A kernel\n"
               "that has started is asked to stop. A job that has ended is no error.\n\n"
               "Examples:\n"
               "  phalanstery cancel \"$id\"\n"
               "  phalanstery cancel --force --wait \"$id\"\n",
    .flags = cancel_flags,
    .operands = "ID...",
    .check = parse_check_ids,
    .run_connected = cancel_jobs,
};

static int check_forget(char **operands)
{
    if (!*operands == !all_ended)
        return report(CODE_USAGE, "forget needs either ID... or --ended; see --help");
    return parse_check_ids(operands);
}

static int forget_if_ended(const phl_job_info *info, void *connection)
{
    bool may_be_kept = (info->flags & PHL_DETACHED) || info->state != PHL_DONE;
    if (info->uid != geteuid() || info->phase != PHL_ENDED || !may_be_kept)
        return 0;
    int error = phl_forget(connection, info->id);
    return error == -ENOENT ? 0 : error;
}

/*
 * A job is done a moment before it has ended. This waits for that moment, so that `forget` works
 * right after `wait`.
 */
static int forget_one(phl_connection *connection, phl_id id)
{
    int error = phl_forget(connection, id);
    phl_outcome job, stopped;
    if (error == -EBUSY) {
        if (phl_outcome_open(connection, id, &job) == 0 && phl_poll(job) > PHL_PENDING &&
            phl_stopped(job, &stopped) == 0)
            (void)phl_wait(stopped, PHL_MS(1000));
        error = phl_forget(connection, id);
    }
    if (!error)
        return CODE_SUCCESS;
    return report(report_code_of(error), "cannot forget " ID_FORMAT ": %s", id, phl_last_error());
}

static int forget_jobs(phl_connection *connection, char **operands)
{
    int error = all_ended ? phl_jobs_list(connection, forget_if_ended, connection) : 0;
    int first = error ? report_call(error) : CODE_SUCCESS;
    for (int code = first; *operands && code != CODE_UNREACHABLE; operands++) {
        code = forget_one(connection, parse_checked_id(*operands));
        first = first ? first : code;
    }
    return first;
}

const struct command forget_command = {
    .name = "forget",
    .summary = "Drop the records of detached jobs that have ended",
    .details = "Each record counts against the limit 'records' until then. This also drops the\n"
               "records that a program has left because it never saw their errors.\n\n"
               "Examples:\n"
               "  phalanstery forget \"$id\"\n"
               "  phalanstery forget --ended\n",
    .flags =
        (const struct flag[]){
            {"ended", NULL, "forget all such jobs of yours", &all_ended},
            {0},
        },
    .operands = "[ID...]",
    .check = check_forget,
    .run_connected = forget_jobs,
};
