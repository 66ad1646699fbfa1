/* trace: record what each worker runs, and say where the time went. */
#include "client/cli/command/command.h"
#include "client/cli/output/output-file.h"
#include "client/cli/output/output.h"
#include "client/cli/output/report.h"
#include "client/cli/output/text.h"
#include "client/cli/trace/recording.h"
#include "client/cli/trace/timeline.h"

static const char *output, *seconds;
static struct recording recording;

static const struct flag flags[] = {
    {"output", "FILE", "write the trace to FILE, and print the time by kernel", &output},
    {"for", "SECONDS", "record for this long", &seconds},
    {0},
};

static int print_json(const struct timeline *timeline)
{
    json_t *kernels = json_array();
    for (guint i = 0; i < timeline->kernels->len; i++) {
        const struct kernel_time *kernel = g_ptr_array_index(timeline->kernels, i);
        /* clang-format off */
        json_array_append_new(kernels, json_pack("{so so so so so}",
            "kernel", output_text(kernel->name),
            "steps", output_number(kernel->steps),
            "total_ns", output_number(kernel->total),
            "mean_ns", output_number(kernel->total / kernel->steps),
            "longest_ns", output_number(kernel->longest)));
        /* clang-format on */
    }
    output_document(json_pack("{so so so so}", "duration_ns", output_number(recording.elapsed),
                              "steps", output_number(timeline->steps), "lost_steps",
                              output_number(timeline->lost), "kernels", kernels));
    return CODE_SUCCESS;
}

static int print_table(const struct timeline *timeline)
{
    if (!timeline->steps)
        return report(CODE_SUCCESS, "no step ended during the recording");
    struct libscols_table *table =
        output_table_new((const char *[]){"KERNEL", "STEPS", "TOTAL", "MEAN", "LONGEST", NULL});
    for (guint i = 0; i < timeline->kernels->len; i++) {
        const struct kernel_time *kernel = g_ptr_array_index(timeline->kernels, i);
        g_autofree char *steps = text_count(kernel->steps);
        g_autofree char *total = text_duration(kernel->total);
        g_autofree char *mean = text_duration(kernel->total / kernel->steps);
        g_autofree char *longest = text_duration(kernel->longest);
        output_table_add(table, (const char *[]){kernel->name, steps, total, mean, longest});
    }
    return output_table_finish(table);
}

/* The error of a stream is reported when it is closed. */
static int add_page(const phl_trace_page *page, void *context)
{
    struct timeline *timeline = context;
    timeline_add(timeline, page);
    return ferror(timeline->stream) ? CODE_REFUSED : CODE_SUCCESS;
}

struct running {
    uint64_t count;
    char *first; /* in words */
};

static int note_running(const phl_job_info *info, void *context)
{
    struct running *running = context;
    if (info->phase == PHL_RUNNING && running->count++ == 0)
        running->first = g_strdup_printf("job " ID_FORMAT " (%s)", info->id, info->kernel);
    return 0;
}

/* A step is recorded when it returns, so one that hangs would go unnoticed. */
static int report_running(phl_connection *connection)
{
    struct running running = {0};
    int error = phl_jobs_list(connection, note_running, &running);
    if (running.count == 1)
        report(CODE_SUCCESS, "the trace lacks the step that %s is still in", running.first);
    else if (running.count)
        report(CODE_SUCCESS, "the trace lacks the steps that %s and %" PRIu64 " more are still in",
               running.first, running.count - 1);
    g_free(running.first);
    return error;
}

static int record(phl_connection *connection, struct output_file *file, struct timeline *timeline)
{
    phl_status *status;
    int error = phl_status_get(connection, &status);
    if (error)
        return report_call(error);
    recording.owns_stdout = !file->path || common.json;
    int code = recording_start(&recording, connection);
    if (!code) {
        timeline_begin(timeline, output_file_begin(file), status);
        code = recording_run(&recording, connection, add_page, timeline);
        error = code ? 0 : phl_workers_list(connection, timeline_name_thread, timeline);
        timeline_end(timeline, !code);
        if (!code && !error)
            error = report_running(connection);
        if (error)
            code = report_call(error);
    }
    phl_status_free(status);
    return code;
}

static int check(char **operands)
{
    return recording_parse(&recording, seconds, operands);
}

static int trace(phl_connection *connection, char **operands)
{
    (void)operands;
    struct output_file file;
    int code = output_file_open(&file, output);
    if (code)
        return code;
    struct timeline timeline = {0};
    code = output_file_close(&file, record(connection, &file, &timeline));
    if (timeline.lost)
        report(CODE_SUCCESS, "%" PRIu64 " of %" PRIu64 " steps were lost: they came too fast",
               timeline.lost, timeline.lost + timeline.steps);
    if (!code && file.path && timeline.kernels)
        code = common.json ? print_json(&timeline) : print_table(&timeline);
    timeline_deinit(&timeline);
    return recording_finish(&recording, code);
}

const struct command trace_command = {
    .name = "trace",
    .summary = "Record a timeline of the workers for Perfetto",
    .details = "Records every step while COMMAND runs, for SECONDS, or else until Ctrl-C. The\n"
               "trace is JSON in the Trace Event Format, with a track for each worker. Only root\n"
               "and the daemon's user may record. See phalanstery-trace(1).\n\n"
               "Examples:\n"
               "  phalanstery trace --for 5 -o busy.json\n"
               "  phalanstery trace -o run.json -- ./my-program input.dat\n"
               "  phalanstery trace --for 1m | gzip > minute.json.gz\n",
    .flags = flags,
    .letters = "o:",
    .operands = "-- [COMMAND...]",
    .wraps_program = true,
    .check = check,
    .run_connected = trace,
};
