/* wait and result. */
#include "client/cli/command/command.h"
#include "client/cli/command/interrupt.h"
#include "client/cli/command/parse.h"
#include "client/cli/info/job-json.h"
#include "client/cli/job/decode.h"
#include "client/cli/job/result.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"

static const char *any, *timeout_text;
static int64_t timeout = PHL_FOREVER;

static const struct flag wait_flags[] = {
    {"any", NULL, "wait for the first to end, and print its id", &any},
    {"timeout", "SECONDS", "give up after this long", &timeout_text},
    {0},
};

static int check_wait(char **operands)
{
    int code = timeout_text ? parse_seconds("--timeout", timeout_text, &timeout) : CODE_SUCCESS;
    return code ? code : parse_check_ids(operands);
}

/*
 * Returns the more important of two exit codes. Pending comes first, so that the code says whether
 * waiting longer can help.
 */
static int worse(int one, int other)
{
    static const int order[] = {CODE_PENDING, CODE_JOB_FAILED, CODE_JOB_CANCELED};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (one == order[i] || other == order[i])
            return order[i];
    return CODE_SUCCESS;
}

static int print_states(phl_connection *connection, const struct awaited *jobs, size_t count)
{
    g_autoptr(snapshot) described = snapshot_new();
    int code = CODE_SUCCESS;
    for (size_t i = 0; !code && i < count; i++)
        if (common.json || jobs[i].state != PHL_DONE)
            code = result_describe(connection, &jobs[i], described);
    if (code)
        return code;
    for (size_t i = 0; i < described->infos->len; i++)
        code = worse(code, result_report(snapshot_at(described, i)));
    for (size_t i = 0; common.json && i < described->infos->len; i++)
        output_array_add(i, job_json(snapshot_at(described, i)));
    if (common.json)
        output_array_finish(described->infos->len);
    return code;
}

static int print_first(phl_connection *connection, const struct awaited *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].state == PHL_PENDING)
            continue;
        if (!common.json)
            printf(ID_FORMAT "\n", jobs[i].id);
        return print_states(connection, &jobs[i], 1);
    }
    if (common.json)
        output_array_finish(0);
    return report(CODE_PENDING, "none has ended yet");
}

static int wait_for_jobs(phl_connection *connection, char **operands)
{
    size_t count = g_strv_length(operands);
    g_autofree struct awaited *jobs = g_new(struct awaited, count);
    int code = CODE_SUCCESS;
    for (size_t i = 0; !code && i < count; i++)
        code = await_open(connection, parse_checked_id(operands[i]), &jobs[i]);
    if (!code)
        code = await_some(connection, jobs, count, any ? 1 : count, timeout);
    interrupt_reraise();
    return code ? code : (any ? print_first : print_states)(connection, jobs, count);
}

const struct command wait_command = {
    .name = "wait",
    .summary = "Wait until jobs have ended",
    .details = "The exit code is 4 if one is still pending, else 1 if one failed, else 3 if one\n"
               "was canceled. Ctrl-C ends the wait, and the jobs go on.\n\n"
               "Examples:\n"
               "  phalanstery wait \"$first\" \"$second\"\n"
               "  phalanstery wait --any --timeout 30 \"$first\" \"$second\"\n",
    .flags = wait_flags,
    .operands = "ID...",
    .check = check_wait,
    .run_connected = wait_for_jobs,
};

static int check_result(char **operands)
{
    int code = parse_check_ids(operands);
    return code ? code : decode_check_format();
}

static int print_result(phl_connection *connection, char **operands)
{
    phl_job_info *info;
    int error = phl_job_info_get(connection, parse_checked_id(*operands), &info);
    if (error)
        return report_call(error);
    int code = result_print(info);
    phl_job_info_free(info);
    return code;
}

const struct command result_command = {
    .name = "result",
    .summary = "Print the result of a job, without waiting",
    .details = "A result is up to 32 bytes. The exit code is 1 if the job failed, 3 if it was\n"
               "canceled, and 4 if it is still pending.\n\n"
               "Examples:\n"
               "  phalanstery result \"$id\"\n"
               "  phalanstery wait \"$id\" && phalanstery result --as uint \"$id\"\n",
    .flags = (const struct flag[]){DECODE_FORMAT_FLAG, {0}},
    .operands = "ID",
    .check = check_result,
    .run_connected = print_result,
};
