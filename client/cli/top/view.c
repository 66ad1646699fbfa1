#include "client/cli/top/view.h"

#include "client/cli/daemon/sessions.h"
#include "client/cli/daemon/status.h"
#include "client/cli/daemon/workers.h"
#include "client/cli/info/job-words.h"
#include "client/cli/output/output.h"
#include "client/cli/output/text.h"

#include <stdlib.h>

enum {
    FIXED_ROWS = 8, /* the summary, and an empty line and a heading for each table */
};

/* How many come before the threads of blocking kernels. */
static size_t count_cores(const sample *moment)
{
    size_t count = 0;
    while (count < moment->workers->len && !worker_is_blocking(sample_worker(moment, count)))
        count++;
    return count;
}

static size_t count_busy(const sample *moment, size_t first, size_t end)
{
    size_t busy = 0;
    for (size_t i = first; i < end; i++)
        busy += sample_worker(moment, i)->busy;
    return busy;
}

static double rate(const sample *now, const sample *before, uint64_t count, uint64_t old_count)
{
    uint64_t elapsed = now->status->uptime - before->status->uptime;
    return elapsed && count > old_count ? (double)(count - old_count) * 1e9 / (double)elapsed : 0;
}

#define STATUS_RATE(now, before, counter)                                                          \
    rate(now, before, (now)->status->counter, (before)->status->counter)

static double step_rate(const sample *now, const sample *before, size_t index)
{
    if (index >= before->workers->len)
        return 0;
    return rate(now, before, sample_worker(now, index)->steps, sample_worker(before, index)->steps);
}

static char *describe_rate(double each_second)
{
    return g_strdup_printf("%.*f", each_second > 0 && each_second < 9.95, each_second);
}

static void append_line(GString *text, char *line)
{
    g_autofree char *safe = text_safe(line);
    g_string_append_printf(text, "%s\n", safe);
    g_free(line);
}

static char *describe_rates(const sample *now, const sample *before)
{
    if (!before)
        return g_strdup("rates  -");
    g_autofree char *finished = describe_rate(STATUS_RATE(now, before, jobs_finished));
    g_autofree char *failed = describe_rate(STATUS_RATE(now, before, jobs_failed));
    g_autofree char *canceled = describe_rate(STATUS_RATE(now, before, jobs_canceled));
    return g_strdup_printf("rates  %s/s finished (%s/s failed, %s/s canceled)", finished, failed,
                           canceled);
}

static void append_summary(GString *text, const sample *now, const sample *before)
{
    const phl_status *status = now->status;
    size_t cores = count_cores(now);
    size_t blocked = count_busy(now, cores, now->workers->len);
    g_autofree char *blocking = blocked ? g_strdup_printf(", %zu blocking", blocked) : g_strdup("");
    g_autofree char *uptime = text_duration(status->uptime);
    g_autofree char *used = text_size(status->store_bytes);
    g_autofree char *capacity = text_size(status->store_capacity);
    append_line(text, g_strdup_printf("phalansteryd %s%s%s, up %s, %zu of %zu workers busy%s",
                                      status->version, status->paused ? ", PAUSED" : "",
                                      status->tracing ? ", tracing" : "", uptime,
                                      count_busy(now, 0, cores), cores, blocking));
    append_line(text, g_strdup_printf("jobs   %" PRIu64 " unfinished, %" PRIu64
                                      " finished (%" PRIu64 " failed, %" PRIu64 " canceled)",
                                      status->jobs_unfinished, status->jobs_finished,
                                      status->jobs_failed, status->jobs_canceled));
    append_line(text, describe_rates(now, before));
    append_line(text, g_strdup_printf("store  %s of %s in %" PRIu64 " value%s", used, capacity,
                                      status->values, status->values == 1 ? "" : "s"));
}

static void add_worker_row(struct libscols_table *table, const sample *now, const sample *before,
                           size_t index)
{
    const phl_worker_info *worker = sample_worker(now, index);
    const phl_job_info *job = snapshot_find(now->running, worker->job);
    g_autofree char *number = text_count(worker->index);
    g_autofree char *steps = before ? describe_rate(step_rate(now, before, index)) : g_strdup("-");
    g_autofree char *id = worker->job ? g_strdup_printf(ID_FORMAT, worker->job) : g_strdup("-");
    g_autofree char *progress = job ? words_progress(job) : g_strdup("-");
    const char *state = job && job->long_step ? "long" : worker->busy ? "busy" : "idle";
    output_table_add(table, (const char *[]){number, worker->executor, state, steps, id,
                                             output_cell(worker->kernel), progress,
                                             job ? output_cell(job->label) : "-"});
}

/* If they do not all fit in a table of `most` rows, the idle ones are left out first. */
static void add_worker_rows(struct libscols_table *table, const sample *now, const sample *before,
                            size_t first, size_t end, size_t most)
{
    size_t room = most - scols_table_get_nlines(table);
    size_t room_for_idle = room - MIN(room, count_busy(now, first, end));
    for (size_t i = first; i < end && scols_table_get_nlines(table) < most; i++) {
        if (!sample_worker(now, i)->busy && !room_for_idle)
            continue;
        room_for_idle -= !sample_worker(now, i)->busy;
        add_worker_row(table, now, before, i);
    }
}

static struct libscols_table *workers_table(const sample *now, const sample *before, size_t most)
{
    struct libscols_table *table = output_table_new((const char *[]){
        "WORKER", "EXECUTOR", "STATE", "STEPS/S", "JOB", "KERNEL", "PROGRESS", "LABEL", NULL});
    size_t cores = count_cores(now);
    add_worker_rows(table, now, before, 0, cores, most);
    add_worker_rows(table, now, before, cores, now->workers->len, most);
    return table;
}

/* Frees the table. */
static void append_table(GString *text, struct libscols_table *table, size_t count,
                         const char *noun)
{
    char *lines = NULL;
    size_t shown = scols_table_get_nlines(table);
    if (scols_print_table_to_string(table, &lines) == 0 && lines)
        g_string_append_printf(text, "\n%s\n", g_strchomp(lines));
    if (shown < count)
        g_string_append_printf(text, "and %zu more %s\n", count - shown, noun);
    free(lines);
    scols_unref_table(table);
}

/* How many of `count` rows to show in `room`, where leaving some out takes a row to say so. */
static size_t rows_shown(size_t count, size_t room)
{
    return count <= room ? count : MAX(room, 2) - 1;
}

char *view_text(const sample *now, const sample *before, size_t rows)
{
    size_t workers = now->workers->len;
    size_t sessions = now->sessions->len;
    size_t room = rows - MIN(rows, FIXED_ROWS);
    size_t for_workers = MIN(workers, room - MIN(MIN(sessions, room), MAX(room / 3, 2)));
    GString *text = g_string_new(NULL);
    append_summary(text, now, before);
    append_table(text, workers_table(now, before, rows_shown(workers, for_workers)), workers,
                 "workers");
    append_table(text, sessions_table(now->sessions, rows_shown(sessions, room - for_workers)),
                 sessions, "sessions");
    return g_string_free(text, FALSE);
}

static json_t *worker_json(const sample *now, const sample *before, size_t index)
{
    const phl_worker_info *worker = sample_worker(now, index);
    const phl_job_info *job = snapshot_find(now->running, worker->job);
    /* clang-format off */
    json_t *work = json_pack("{so sb so so so so sf}",
                             "executor", output_text(worker->executor),
                             "busy", worker->busy != 0,
                             "job", output_id(worker->job),
                             "kernel", worker->job ? output_text(worker->kernel) : json_null(),
                             "label", job ? output_text(job->label) : json_null(),
                             "steps", output_number(worker->steps),
                             "steps_per_second", step_rate(now, before, index));
    /* clang-format on */
    json_t *object = worker_place_json(worker);
    json_object_update_new(object, work);
    return object;
}

json_t *view_json(const sample *now, const sample *before)
{
    json_t *workers = json_array();
    for (size_t i = 0; i < now->workers->len; i++)
        json_array_append_new(workers, worker_json(now, before, i));
    /* clang-format off */
    return json_pack("{so sf sf sf so so}",
                     "status", status_json(now->status),
                     "finished_per_second", STATUS_RATE(now, before, jobs_finished),
                     "failed_per_second", STATUS_RATE(now, before, jobs_failed),
                     "canceled_per_second", STATUS_RATE(now, before, jobs_canceled),
                     "workers", workers,
                     "sessions", sessions_json(now->sessions));
    /* clang-format on */
}
