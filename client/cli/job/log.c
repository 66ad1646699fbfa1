/* log: the lines that a job's kernel has logged. */
#include "client/cli/await/await.h"
#include "client/cli/command/command.h"
#include "client/cli/command/parse.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"

#include <phalanstery/inspect.h>

#include <glib.h>
#include <string.h>

#define POLL_INTERVAL PHL_MS(100) /* no outcome tells of a new line */

static const char *follow;

static void print_json(phl_id id, uint64_t dropped, const char *log)
{
    json_t *lines = json_array();
    g_auto(GStrv) parts = g_strsplit(log, "\n", -1);
    for (char **line = parts; *line && (**line || line[1]); line++)
        json_array_append_new(lines, output_text(*line));
    json_t *document = json_pack("{so so so}", "id", output_id(id), "dropped_bytes",
                                 output_number(dropped), "lines", lines);
    (follow ? output_line : output_document)(document);
}

/* `position` counts the bytes that have been printed or dropped. */
static void print_new_lines(const phl_job_info *info, uint64_t *position)
{
    uint64_t end = info->log_offset + strlen(info->log);
    uint64_t start = CLAMP(*position, info->log_offset, end);
    uint64_t dropped = start - MIN(start, *position);
    const char *fresh = info->log + (start - info->log_offset);
    *position = end;
    if (common.json) {
        if (*fresh || dropped || !follow)
            print_json(info->id, dropped, fresh);
        return;
    }
    if (dropped)
        report(CODE_SUCCESS, "%" PRIu64 " bytes of the log were dropped here", dropped);
    text_print_lines(fresh, strlen(fresh));
    fflush(stdout);
}

static int print_log(phl_connection *connection, char **operands)
{
    struct awaited job;
    int code = await_open(connection, parse_checked_id(*operands), &job);
    if (code)
        return code;
    phl_outcome stopped = {0};
    int error = follow ? phl_stopped(job.outcome, &stopped) : 0;
    for (uint64_t position = 0; error >= 0;) {
        phl_job_info *info;
        error = phl_job_info_get(connection, job.id, &info);
        if (error)
            break;
        /* Its last line may have come between the reading of its log and that of its phase. */
        bool was_over = !follow || job.state != PHL_PENDING;
        print_new_lines(info, &position);
        phl_job_info_free(info);
        if (was_over || ferror(stdout))
            return CODE_SUCCESS;
        error = job.state = phl_wait(stopped, POLL_INTERVAL);
    }
    return report_call(error);
}

const struct command log_command = {
    .name = "log",
    .summary = "Print what a job has logged",
    .details = "The daemon keeps the newest 64 KiB. A note on standard error tells of a gap.\n\n"
               "Examples:\n"
               "  phalanstery log \"$id\"\n"
               "  phalanstery log -f \"$id\"\n",
    .flags =
        (const struct flag[]){
            {"follow", NULL, "go on until the job has ended; also -f", &follow},
            {0},
        },
    .letters = "f",
    .operands = "ID",
    .check = parse_check_ids,
    .run_connected = print_log,
};
