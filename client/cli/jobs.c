/* Commands about jobs. */
#include "client/cli/command.h"
#include "client/cli/output.h"
#include "client/cli/report.h"

#include <phalanstery/inspect.h>

#include <glib.h>

#define NAME_IN(names, index)                                                                      \
    ((size_t)(index) < G_N_ELEMENTS(names) && (names)[index] ? (names)[index] : "unknown")

static const char *const states[] = {
    [PHL_PENDING] = "pending",
    [PHL_DONE] = "done",
    [PHL_ERROR] = "error",
    [PHL_CANCELED] = "canceled",
};

static const char *const phases[] = {
    [PHL_WAITING] = "waiting",   [PHL_READY] = "ready", [PHL_RUNNING] = "running",
    [PHL_STOPPING] = "stopping", [PHL_ENDED] = "ended",
};

static const char *const priorities[] = {"low", "normal", "high"};

/* A copy of what the library showed for one call. `info.error` is stale but for being NULL. */
struct job {
    phl_job_info info;
    phl_error error;
};

struct listing {
    GArray *jobs;
    GStringChunk *strings;
};

static int collect_job(const phl_job_info *info, void *context)
{
    struct listing *listing = context;
    GStringChunk *strings = listing->strings;
    struct job job = {.info = *info};
    job.info.kernel = g_string_chunk_insert_const(strings, info->kernel);
    job.info.label = g_string_chunk_insert(strings, info->label);
    job.info.waits_for = g_string_chunk_insert(strings, info->waits_for);
    job.info.log = "";
    if (info->result_size)
        job.info.result =
            g_string_chunk_insert_len(strings, info->result, (gssize)info->result_size);
    if (info->error) {
        job.error = *info->error;
        job.error.message = g_string_chunk_insert_const(strings, info->error->message);
        job.error.kernel = g_string_chunk_insert_const(strings, info->error->kernel);
    }
    g_array_append_val(listing->jobs, job);
    return 0;
}

static int compare_ids(const void *left, const void *right)
{
    phl_id a = ((const struct job *)left)->info.id;
    phl_id b = ((const struct job *)right)->info.id;
    return (a > b) - (a < b);
}

static json_t *error_json(const phl_error *error)
{
    return json_pack("{si so so so}", "code", error->code, "message", output_text(error->message),
                     "origin", output_id(error->origin), "kernel", output_text(error->kernel));
}

static json_t *result_json(const phl_job_info *info)
{
    if (info->state != PHL_DONE)
        return json_null();
    g_autoptr(GString) digits = g_string_new(NULL);
    for (size_t i = 0; i < info->result_size; i++)
        g_string_append_printf(digits, "%02x", ((const unsigned char *)info->result)[i]);
    return json_string(digits->str);
}

static json_t *progress_json(const phl_job_info *info)
{
    if (!info->progress_done && !info->progress_total)
        return json_null();
    return json_pack("{so so}", "done", output_number(info->progress_done), "total",
                     output_number(info->progress_total));
}

static json_t *job_json(const struct job *job)
{
    const phl_job_info *info = &job->info;
    /* clang-format off */
    return json_pack("{so so ss ss so so ss sb so so so so so so so}",
                     "id", output_id(info->id),
                     "parent", output_id(info->parent),
                     "state", NAME_IN(states, info->state),
                     "phase", NAME_IN(phases, info->phase),
                     "kernel", output_text(info->kernel),
                     "label", output_text(info->label),
                     "priority", NAME_IN(priorities, info->priority - PHL_PRIORITY_LOW),
                     "detached", (info->flags & PHL_DETACHED) != 0,
                     "uid", output_number(info->uid),
                     "pid", output_number(info->pid),
                     "progress", progress_json(info),
                     "waits_for", *info->waits_for ? output_text(info->waits_for) : json_null(),
                     "long_step_ns", info->long_step ? output_number(info->long_step) : json_null(),
                     "result", result_json(info),
                     "error", info->error ? error_json(&job->error) : json_null());
    /* clang-format on */
}

static char *describe_progress(const phl_job_info *info)
{
    if (info->progress_total)
        return g_strdup_printf("%" PRIu64 "/%" PRIu64, info->progress_done, info->progress_total);
    return info->progress_done ? g_strdup_printf("%" PRIu64, info->progress_done) : g_strdup("-");
}

static char *describe_detail(const struct job *job)
{
    const phl_error *error = &job->error;
    if (job->info.long_step)
        return g_strdup_printf("in one step for over %.3g s", (double)job->info.long_step / 1e9);
    if (!job->info.error)
        return *job->info.waits_for ? g_strconcat("waits for ", job->info.waits_for, NULL)
                                    : g_strdup("-");
    if (!error->origin || error->origin == job->info.id)
        return g_strdup(error->message);
    return g_strdup_printf("%s (from " ID_FORMAT "%s%s)", error->message, error->origin,
                           *error->kernel ? " " : "", error->kernel);
}

static void add_job_row(struct libscols_table *table, const struct job *job)
{
    const phl_job_info *info = &job->info;
    g_autofree char *id = g_strdup_printf(ID_FORMAT, info->id);
    g_autofree char *progress = describe_progress(info);
    g_autofree char *detail = describe_detail(job);
    output_table_add(table, (const char *[]){id, NAME_IN(states, info->state),
                                             NAME_IN(phases, info->phase),
                                             *info->kernel ? info->kernel : "-",
                                             *info->label ? info->label : "-", progress, detail});
}

static int print_jobs_table(const GArray *jobs)
{
    struct libscols_table *table = output_table_new(
        (const char *[]){"ID", "STATE", "PHASE", "KERNEL", "LABEL", "PROGRESS", "DETAIL", NULL});
    for (unsigned i = 0; i < jobs->len; i++)
        add_job_row(table, &g_array_index(jobs, struct job, i));
    return output_table_finish(table);
}

static int print_jobs_json(const GArray *jobs)
{
    for (unsigned i = 0; i < jobs->len; i++)
        output_array_add(i, job_json(&g_array_index(jobs, struct job, i)));
    output_array_finish(jobs->len);
    return CODE_SUCCESS;
}

static int list_jobs(phl_connection *connection, char **operands)
{
    (void)operands;
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(struct job));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(64 * 1024);
    int error = phl_jobs_list(connection, collect_job, &(struct listing){jobs, strings});
    if (error)
        return report_call(error);
    g_array_sort(jobs, compare_ids);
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
