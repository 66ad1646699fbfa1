/* submit and run. */
#include "client/cli/command/interrupt.h"
#include "client/cli/job/job-request.h"
#include "client/cli/job/result.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"

#include <errno.h>
#include <signal.h>

static int submit_job(phl_connection *connection, char **operands)
{
    struct awaited job;
    int code = job_request_submit(connection, operands, PHL_DETACHED, &job);
    if (code)
        return code;
    if (common.json)
        output_document(json_pack("{so}", "id", output_id(job.id)));
    else
        printf(ID_FORMAT "\n", job.id);
    return CODE_SUCCESS;
}

const struct command submit_command = {
    .name = "submit",
    .summary = "Submit a detached job and print its id",
    .details = "'phalanstery kernels' lists the fields. One that is left out is zero. The job\n"
               "gets its values in the order of the options, which may be repeated, as may\n"
               "--after. Its record stays until 'phalanstery forget'.\n\n"
               "Examples:\n"
               "  phalanstery submit std.sleep ms=5000 --label nap\n"
               "  phalanstery submit std.append text=hello --write notes --after \"$id\"\n"
               "  phalanstery submit std.copy --read notes --overwrite backup\n",
    .flags = job_request_flags + 1,
    .operands = "KERNEL [FIELD=VALUE...]",
    .check = job_request_check,
    .needs_running_daemon = true,
    .run_connected = submit_job,
};

static int cancel_job(struct awaited *job)
{
    int found = phl_cancel(job->outcome);
    if (found < 0)
        return report_call(found);
    job->state = phl_wait(job->outcome, PHL_FOREVER);
    if (interrupt_caught() != SIGINT)
        interrupt_reraise();
    return CODE_SUCCESS;
}

static bool ran_out_of_time(const phl_job_info *info)
{
    return job_request_has_timeout() && info->error && info->error->code == -ETIMEDOUT &&
           info->error->origin == info->id;
}

static int run_job(phl_connection *connection, char **operands)
{
    struct awaited job;
    g_autoptr(snapshot) described = snapshot_new();
    int code = job_request_submit(connection, operands, PHL_TIMED, &job);
    if (!code)
        code = await_one(connection, &job, PHL_FOREVER);
    if (!code && job.state == PHL_PENDING)
        code = cancel_job(&job);
    if (!code)
        code = result_describe(connection, &job, described);
    if (code)
        return code;
    code = result_print(snapshot_at(described, 0));
    return ran_out_of_time(snapshot_at(described, 0)) ? CODE_PENDING : code;
}

const struct command run_command = {
    .name = "run",
    .summary = "Run a job, wait for it and print its result",
    .details = "The job is described as for 'submit'. Ctrl-C cancels it, and so does any other\n"
               "end of this command. The exit code is 1 if the job failed, 3 if it was canceled,\n"
               "and 4 if it ran into --timeout.\n\n"
               "Examples:\n"
               "  phalanstery run std.spin ms=3000\n"
               "  phalanstery run std.append text=hello --write notes\n"
               "  phalanstery run --plugin ./kernels.so demo.sum --read samples --as float\n",
    .flags = job_request_flags,
    .operands = "KERNEL [FIELD=VALUE...]",
    .check = job_request_check,
    .needs_running_daemon = true,
    .run_connected = run_job,
};
