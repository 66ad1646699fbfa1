/*
 * The daemon is a process and each worker a thread, whose number counts from 1 because Perfetto
 * takes thread 0 for the kernel's idle task. Times are microseconds on CLOCK_MONOTONIC. There is no
 * "displayTimeUnit", which older versions of Perfetto take for the unit of the times.
 */
#include "client/cli/trace/timeline.h"

#include "client/cli/output/output-file.h"
#include "client/cli/output/output.h"

#include <stdlib.h>
#include <string.h>

#define MICROSECONDS_FORMAT "%" PRIu64 ".%03u"
#define MICROSECONDS(nanoseconds) (nanoseconds) / 1000, (unsigned)((nanoseconds) % 1000)

static void free_kernel(void *pointer)
{
    struct kernel_time *kernel = pointer;
    g_free(kernel->name);
    free(kernel->quoted);
    g_free(kernel);
}

static struct kernel_time *kernel_named(struct timeline *timeline, const char *name)
{
    struct kernel_time *kernel = g_hash_table_lookup(timeline->by_name, name);
    if (kernel)
        return kernel;
    json_auto_t *text = output_text(name);
    kernel = g_new0(struct kernel_time, 1);
    kernel->name = g_strdup(name);
    kernel->quoted = json_dumps(text, JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
    g_hash_table_insert(timeline->by_name, kernel->name, kernel);
    g_ptr_array_add(timeline->kernels, kernel);
    return kernel;
}

static json_t *metadata(const struct timeline *timeline, uint64_t thread, const char *name,
                        json_t *args)
{
    return json_pack("{ss ss so so so}", "ph", "M", "name", name, "pid",
                     output_number(timeline->pid), "tid", output_number(thread), "args", args);
}

static void name_track(struct timeline *timeline, const char *noun, uint64_t worker)
{
    json_t *args = json_pack("{so}", "name", json_sprintf("%s %" PRIu64, noun, worker));
    fputs(",\n", timeline->stream);
    output_file_json(timeline->stream, metadata(timeline, worker + 1, "thread_name", args));
}

void timeline_begin(struct timeline *timeline, FILE *stream, const phl_status *daemon)
{
    *timeline = (struct timeline){
        .stream = stream,
        .pid = daemon->pid,
        .workers = daemon->workers,
        .other_threads = g_hash_table_new(NULL, NULL),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .kernels = g_ptr_array_new_with_free_func(free_kernel),
    };
    fputs("{\"traceEvents\": [\n", stream);
    output_file_json(
        stream, metadata(timeline, 1, "process_name", json_pack("{ss}", "name", "phalansteryd")));
    for (uint64_t worker = 0; worker < daemon->workers; worker++)
        name_track(timeline, "worker", worker);
}

/* One kernel runs all functions of a Python program, and the label of each job names its own. */
static const char *name_of(const phl_trace_step *step)
{
    return *step->label && strcmp(step->kernel, "python.call") == 0 ? step->label : step->kernel;
}

/* This has to keep up with the workers, and building an object for each step takes too long. */
static void add_step(struct timeline *timeline, const phl_trace_step *step)
{
    struct kernel_time *kernel = kernel_named(timeline, name_of(step));
    kernel->steps++;
    kernel->total += step->duration;
    kernel->longest = MAX(kernel->longest, step->duration);
    timeline->steps++;
    timeline->last_end = MAX(timeline->last_end, step->start + step->duration);
    if (step->worker >= timeline->workers)
        g_hash_table_add(timeline->other_threads, GUINT_TO_POINTER(step->worker));

    FILE *stream = timeline->stream;
    fprintf(stream,
            ",\n{\"ph\":\"X\",\"cat\":\"step\",\"name\":%s,\"pid\":%" PRIu64 ",\"tid\":%" PRIu32
            ",\"ts\":" MICROSECONDS_FORMAT ",\"dur\":" MICROSECONDS_FORMAT
            ",\"args\":{\"id\":\"" ID_FORMAT "\",\"uid\":%" PRIu32 ",\"pid\":%" PRIu32,
            kernel->quoted, timeline->pid, step->worker + 1, MICROSECONDS(step->start),
            MICROSECONDS(step->duration), step->job, step->uid, step->pid);
    if (step->parent)
        fprintf(stream, ",\"parent\":\"" ID_FORMAT "\"", step->parent);
    if (*step->label) {
        fputs(",\"label\":", stream);
        output_file_json(stream, output_text(step->label));
    }
    fputs("}}", stream);
}

void timeline_add(struct timeline *timeline, const phl_trace_page *page)
{
    for (size_t i = 0; i < page->step_count; i++)
        add_step(timeline, page->steps[i]);
    timeline->lost += page->lost;
}

int timeline_name_thread(const phl_worker_info *info, void *context)
{
    struct timeline *timeline = context;
    if (g_hash_table_remove(timeline->other_threads, GUINT_TO_POINTER(info->index)))
        name_track(timeline, strcmp(info->executor, "blocking") == 0 ? "blocking" : "worker",
                   info->index);
    return 0;
}

static void name_unlisted_thread(gpointer index, gpointer unused, gpointer timeline)
{
    (void)unused;
    name_track(timeline, "thread", GPOINTER_TO_UINT(index));
}

static int compare_totals(gconstpointer left, gconstpointer right)
{
    uint64_t a = (*(const struct kernel_time *const *)left)->total;
    uint64_t b = (*(const struct kernel_time *const *)right)->total;
    return (a < b) - (a > b);
}

void timeline_end(struct timeline *timeline, gboolean complete)
{
    g_hash_table_foreach(timeline->other_threads, name_unlisted_thread, timeline);
    /* Viewers do not show "otherData", so a loss is also an instant across all tracks. */
    if (timeline->lost)
        fprintf(timeline->stream,
                ",\n{\"ph\":\"i\",\"s\":\"g\",\"name\":\"%" PRIu64 " steps were lost\""
                ",\"pid\":%" PRIu64 ",\"tid\":1,\"ts\":" MICROSECONDS_FORMAT "}",
                timeline->lost, timeline->pid, MICROSECONDS(timeline->last_end));
    fputs("\n],\n\"otherData\": ", timeline->stream);
    output_file_json(timeline->stream,
                     json_pack("{so so sb}", "steps", output_number(timeline->steps), "lost_steps",
                               output_number(timeline->lost), "complete", complete));
    fputs("}\n", timeline->stream);
    g_ptr_array_sort(timeline->kernels, compare_totals);
}

void timeline_deinit(struct timeline *timeline)
{
    g_clear_pointer(&timeline->other_threads, g_hash_table_unref);
    g_clear_pointer(&timeline->by_name, g_hash_table_unref);
    g_clear_pointer(&timeline->kernels, g_ptr_array_unref);
}
