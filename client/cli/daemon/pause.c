/* pause and resume. */
#include "client/cli/command/command.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"

#include <phalanstery/inspect.h>

static int print_change(int changed, bool paused, const char *if_changed, const char *if_unchanged)
{
    if (changed < 0)
        return report_call(changed);
    if (common.json)
        output_document(json_pack("{sb sb}", "paused", paused, "changed", changed));
    else
        puts(changed ? if_changed : if_unchanged);
    return CODE_SUCCESS;
}

static int pause_daemon(phl_connection *connection, char **operands)
{
    (void)operands;
    return print_change(phl_pause(connection), true, "paused", "already paused");
}

const struct command pause_command = {
    .name = "pause",
    .summary = "Let no job take another step",
    .details = "Steps that have begun go on, and the daemon still takes jobs and cancels them.\n"
               "Only root and the daemon's user may pause it.\n\n"
               "Examples:\n"
               "  phalanstery pause\n",
    .run_connected = pause_daemon,
};

static int resume_daemon(phl_connection *connection, char **operands)
{
    (void)operands;
    return print_change(phl_resume(connection), false, "resumed", "not paused");
}

const struct command resume_command = {
    .name = "resume",
    .summary = "End a pause",
    .details = "Only root and the daemon's user may resume it.\n\n"
               "Examples:\n"
               "  phalanstery resume\n",
    .run_connected = resume_daemon,
};
