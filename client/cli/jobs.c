/* Commands about jobs. */
#include "client/cli/command.h"
#include "client/cli/job-json.h"
#include "client/cli/names.h"
#include "client/cli/output.h"
#include "client/cli/report.h"
#include "client/cli/snapshot.h"

#include <phalanstery/inspect.h>

#include <glib.h>

static char *describe_progress(const phl_job_info *info)
{
    if (info->progress_total)
        return g_strdup_printf("%" PRIu64 "/%" PRIu64, info->progress_done, info->progress_total);
    return info->progress_done ? g_strdup_printf("%" PRIu64, info->progress_done) : g_strdup("-");
}

static char *describe_detail(const phl_job_info *info)
{
    const phl_error *error = info->error;
    if (info->long_step)
        return g_strdup_printf("in one step for over %.3g s", (double)info->long_step / 1e9);
    if (!info->error)
        return *info->waits_for ? g_strconcat("waits for ", info->waits_for, NULL) : g_strdup("-");
    if (!error->origin || error->origin == info->id)
        return g_strdup(error->message);
    return g_strdup_printf("%s (from " ID_FORMAT "%s%s)", error->message, error->origin,
                           *error->kernel ? " " : "", error->kernel);
}

static void add_job_row(struct libscols_table *table, const phl_job_info *info)
{
    g_autofree char *id = g_strdup_printf(ID_FORMAT, info->id);
    g_autofree char *progress = describe_progress(info);
    g_autofree char *detail = describe_detail(info);
    output_table_add(table,
                     (const char *[]){id, name_of_state(info->state), name_of_phase(info->phase),
                                      *info->kernel ? info->kernel : "-",
                                      *info->label ? info->label : "-", progress, detail});
}

static int print_jobs_table(const snapshot *jobs)
{
    struct libscols_table *table = output_table_new(
        (const char *[]){"ID", "STATE", "PHASE", "KERNEL", "LABEL", "PROGRESS", "DETAIL", NULL});
    for (unsigned i = 0; i < jobs->infos->len; i++)
        add_job_row(table, snapshot_at(jobs, i));
    return output_table_finish(table);
}

static int print_jobs_json(const snapshot *jobs)
{
    for (unsigned i = 0; i < jobs->infos->len; i++)
        output_array_add(i, job_json(snapshot_at(jobs, i)));
    output_array_finish(jobs->infos->len);
    return CODE_SUCCESS;
}

static int list_jobs(phl_connection *connection, char **operands)
{
    (void)operands;
    g_autoptr(snapshot) jobs = snapshot_new();
    int error = phl_jobs_list(connection, snapshot_add, jobs);
    if (error)
        return report_call(error);
    snapshot_sort_by_id(jobs);
    return common.json ? print_jobs_json(jobs) : print_jobs_table(jobs);
}

const struct command jobs_command = {
    .name = "jobs",
    .summary = "List unfinished, detached and recent jobs",
    .details = "Jobs are sorted by id. DETAIL is what a job waits for, or its error and where\n"
               "that began. With no jobs the table is empty, without headings.\n\n"
               "Examples:\n"
               "  phalanstery jobs\n"
               "  phalanstery jobs --json | jq -r '.[] | select(.state == \"error\") | .id'\n",
    .run_connected = list_jobs,
};
