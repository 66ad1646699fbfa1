/*
 * A client that uses most of the last release's API. test_release.py builds it against the headers
 * of that release, so it can use nothing newer.
 * usage: client PLUGIN trusted|fenced rings|socket
 */
#include <phalanstery/inspect.h>
#include <phalanstery/io.h>
#include <phalanstery/parallel.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEED(condition) need(condition, #condition, __LINE__)
#define OK(call) NEED((call) == 0)
#define SAME(text, other) NEED(strcmp(text, other) == 0)

static phl_connection *connection;
static uint32_t trust;

static void need(bool holds, const char *what, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s; the last error is: %s\n", line, what, phl_last_error());
    exit(EXIT_FAILURE);
}

static phl_kernel kernel(const char *name)
{
    phl_kernel found;
    OK(phl_kernel_find(connection, name, &found));
    return found;
}

static phl_outcome submit(const phl_job_spec *spec)
{
    phl_outcome outcome;
    OK(phl_submit(connection, spec, &outcome));
    return outcome;
}

static uint64_t number_of(phl_outcome outcome)
{
    uint64_t number;
    NEED(phl_result(outcome, &number, sizeof number) == sizeof number);
    return number;
}

static phl_value value_of(const char *text)
{
    phl_value value;
    OK(text ? phl_value_from(connection, text, strlen(text), &value)
            : phl_value_new(connection, &value));
    return value;
}

static bool holds(phl_value value, const char *text)
{
    char got[32] = "";
    return phl_value_get(value, got, strlen(text)) == 0 && strcmp(got, text) == 0;
}

static phl_job_info *info_at_end(phl_outcome job)
{
    phl_id id;
    phl_outcome stop;
    phl_job_info *info;
    OK(phl_stopped(job, &stop));
    NEED(phl_wait(stop, PHL_FOREVER) == PHL_DONE);
    OK(phl_outcome_id(job, &id));
    OK(phl_job_info_get(connection, id, &info));
    NEED(info->id == id && info->kind == PHL_KIND_JOB && info->pid == (uint32_t)getpid());
    return info;
}

static void jobs(void)
{
    struct {
        int64_t factor;
        char note[8];
    } args = {3, "scaled"};
    int64_t numbers[] = {1, 2};
    phl_value in, out = value_of(NULL);
    phl_value_spec spec = {sizeof spec, "in", "i64", numbers, sizeof numbers, PHL_CONSTRUCTED, 0};
    NEED(phl_value_create(connection, &spec, &in) == 1);
    phl_outcome gate;
    OK(phl_external_new(connection, &gate));
    phl_outcome job = submit(PHL_JOB(
        kernel("first.scale"), PHL_ARGS(args), PHL_ACCESS(phl_read(in), phl_overwrite(out)),
        PHL_AFTER(gate), PHL_LABEL("label"), PHL_EXECUTOR("default"), PHL_TIMEOUT(PHL_MS(600000)),
        PHL_PRIORITY(PHL_PRIORITY_HIGH), PHL_FLAGS(PHL_DETACHED)));

    phl_id id, gate_id;
    phl_job_info *info;
    OK(phl_outcome_id(job, &id));
    OK(phl_outcome_id(gate, &gate_id));
    OK(phl_job_info_get(connection, id, &info));
    NEED(phl_poll(job) == PHL_PENDING && info->phase == PHL_WAITING && info->after[0] == gate_id);
    NEED(info->blockers[0]->by == PHL_BY_OUTCOME && info->blockers[0]->subject == gate_id);
    NEED(info->ticket_count == 2 && !info->tickets[0]->writes && info->tickets[1]->writes);
    phl_job_info_free(info);

    OK(phl_external_done(gate, NULL, 0));
    NEED(number_of(job) == id);
    OK(phl_value_get(out, numbers, sizeof numbers));
    NEED(numbers[0] == 3 && numbers[1] == 6);
    info = info_at_end(job);
    SAME(info->kernel, "first.scale");
    SAME(info->label, "label");
    SAME(info->log, "scaled 2\n");
    NEED(info->progress_done == 2 && info->progress_total == 3 && info->steps == 1);
    NEED(info->priority == PHL_PRIORITY_HIGH && (info->flags & PHL_DETACHED) && !info->error);
    NEED(info->submitted_at && info->started_at >= info->submitted_at);
    phl_job_info_free(info);
    OK(phl_outcome_free(job));
    NEED(phl_poll(job) == -ESTALE);
    OK(phl_outcome_open(connection, id, &job));
    NEED(phl_poll(job) == PHL_DONE);
    NEED(phl_wait(submit(PHL_JOB(kernel("first.scale"))), PHL_FOREVER) == PHL_ERROR);
}

static void note_state(phl_outcome outcome, int state, void *context)
{
    (void)outcome;
    *(int *)context = state;
}

static void outcomes(void)
{
    phl_outcome members[2] = {submit(PHL_JOB(kernel("first.until_canceled")))}, any, all;
    OK(phl_timer(connection, PHL_MS(1), &members[1]));
    OK(phl_any(connection, members, 2, &any));
    OK(phl_all(connection, members, 2, &all));
    NEED(number_of(any) == 1);
    int state = PHL_PENDING;
    OK(phl_notify(all, note_state, &state));
    int found = phl_cancel(members[0]);
    NEED(found == PHL_BEFORE_START || found == PHL_AFTER_START);
    NEED(phl_descriptor(connection) >= 0 && phl_dispatch(connection, PHL_FOREVER) == 1);
    NEED(state == PHL_CANCELED && phl_cancel_force(any) == PHL_AFTER_END);

    phl_error *error;
    OK(phl_submit(connection, PHL_JOB(kernel("first.refuse")), NULL));
    NEED(phl_finish(connection, PHL_FOREVER, &error) == PHL_ERROR);
    NEED(error->code == -EDOM && error->origin && strstr(error->message, "refused 3 times"));
    SAME(error->kernel, "first.refuse");
    phl_error_free(error);
}

static void children(void)
{
    phl_value whole = value_of("aabb"), other = value_of("?"), parts[2];
    phl_outcome failed;
    OK(phl_value_split(whole, (phl_range[]){{0, 2}, {2, 2}}, 2, parts, NULL));
    OK(phl_external_new(connection, &failed));
    OK(phl_external_fail(failed, EDOM, "on purpose"));
    phl_outcome job =
        submit(PHL_JOB(kernel("first.parent"), PHL_ACCESS(phl_write(whole), phl_write(other)),
                       PHL_AFTER(failed), PHL_FLAGS(PHL_RUN_ANYWAY)));
    OK(phl_result(job, NULL, 0));
    NEED(holds(whole, "aacc") && holds(other, "made"));
    phl_job_info *info = info_at_end(job);
    SAME(info->log, "cleanup at 7\n");
    phl_job_info_free(info);
}

static void values(void)
{
    phl_value grid = value_of("abcdefgh"), tiles[2], alias, copy;
    OK(phl_value_tile(grid, 2, 4, 2, 2, tiles, 2, NULL));
    submit(PHL_JOB(kernel("first.fill"), PHL_ARGS("-"), PHL_ACCESS(phl_write(tiles[1]))));
    phl_buffer buffer;
    void *data;
    size_t size, rows, stride;
    OK(phl_acquire(tiles[0], PHL_READ, &buffer, NULL));
    OK(phl_buffer_map(buffer, PHL_FOREVER, &data, &size));
    OK(phl_buffer_shape(buffer, &rows, &stride));
    NEED(size == 4 && rows == 2 && stride == 4 && ((char *)data)[stride] == 'e');
    OK(phl_buffer_release(buffer));
    OK(phl_value_merge(grid, NULL));
    OK(phl_value_alias(grid, 1, 4, PHL_READ, &alias));
    NEED(holds(alias, "b--e"));

    OK(phl_value_copy(grid, &copy, NULL));
    OK(phl_acquire(copy, PHL_WRITE, &buffer, NULL));
    OK(phl_buffer_resize(buffer, 2, &data));
    OK(phl_buffer_fail(buffer, EDOM, "on purpose"));
    NEED(phl_value_get(copy, &size, 2) == -EDOM);
    OK(phl_value_assign(copy, value_of("new"), NULL));
    phl_outcome watch, published;
    uint64_t version;
    OK(phl_watch(connection, "name", PHL_NEXT, &watch));
    OK(phl_publish(copy, "name", &published));
    NEED(number_of(watch) == number_of(published));
    OK(phl_value_free(copy));
    OK(phl_value_open(connection, "name", &copy, &version));
    NEED(holds(copy, "new"));
    phl_value_info *info;
    OK(phl_value_info_get(connection, "name", &info));
    NEED(info->version == version && info->size == 3 && (info->flags & PHL_VALUE_CONSTRUCTED));
    phl_value_info_free(info);
    OK(phl_value_unlink(connection, "name"));
}

static void loops(void)
{
    enum {
        COUNT = 200000
    };
    int64_t one = 1;
    phl_value data, more = value_of(NULL), evens = value_of(NULL), total = value_of(NULL);
    phl_outcome kept, sum, odd;
    OK(phl_value_from(connection, NULL, COUNT * sizeof one, &data));
    OK(phl_parallel_for(connection, kernel("first.number"), NULL, 0, data, NULL));
    OK(phl_map(connection, kernel("first.offset"), &one, sizeof one, data, more, NULL));
    OK(phl_filter(connection, kernel("first.even"), NULL, 0, more, evens, &kept));
    OK(phl_reduce(connection, kernel("first.sum"), NULL, 0, evens, total, &sum));
    NEED(number_of(kept) == COUNT / 2 && number_of(sum) == COUNT / 2 * (COUNT / 2 + UINT64_C(1)));
    OK(phl_value_set(data, &one, sizeof one));
    OK(phl_parallel_for(connection, kernel("first.number"), NULL, 0, data, &odd));
    NEED(phl_result(odd, NULL, 0) == -EDOM);
}

static void files(void)
{
    int ends[2];
    phl_file in, out;
    phl_outcome ready, some, rest;
    phl_value value = value_of(NULL);
    OK(pipe(ends));
    OK(phl_file_from(connection, ends[0], &in));
    OK(phl_file_from(connection, ends[1], &out));
    OK(close(ends[0]) | close(ends[1]));
    OK(phl_file_write(out, PHL_HERE, value_of("piped"), PHL_IO(PHL_LABEL("output")), NULL));
    OK(phl_ready(in, PHL_READABLE, &ready));
    OK(phl_file_free(out));
    NEED(number_of(ready) == PHL_READABLE);
    OK(phl_file_read_some(in, 1, value, NULL, &some));
    OK(phl_file_read(in, PHL_HERE, PHL_TO_END, value, NULL, &rest));
    NEED(number_of(some) == 1 && number_of(rest) == 4 && holds(value, "iped"));
}

/* A visitor that ends its listing with 1 at an item for which the condition holds. */
#define FINDER(name, type, condition)                                                              \
    static int name(const type *info, void *context)                                               \
    {                                                                                              \
        (void)context;                                                                             \
        return condition;                                                                          \
    }

FINDER(is_limit, phl_limit_info, !strcmp(info->name, "sessions") && info->used == 1)
FINDER(is_worker, phl_worker_info, !strcmp(info->executor, "side"))
FINDER(is_executor, phl_executor_info,
       !strcmp(info->name, "side") && info->worker_count == 1 && info->workers[0] < 2)
FINDER(is_session, phl_session_info, (info->flags & PHL_SESSION_OWN) && (int)info->pid == getpid())
FINDER(is_plugin, phl_plugin_info,
       !strcmp(info->name, "first") && (info->flags & PHL_TRUSTED) == trust && info->loaded_at)
FINDER(is_kernel, phl_kernel_info,
       !strcmp(info->summary, "Scales") && info->args_size == 16 && info->fields[1]->offset == 8 &&
           info->fields[1]->type == PHL_TEXT && !strcmp(info->operands[0]->type, "i64") &&
           info->operands[1]->right == PHL_OVERWRITE)
FINDER(is_job, phl_job_info, !strcmp(info->label, "label"))
FINDER(is_external, phl_job_info, info->kind == PHL_KIND_EXTERNAL)
FINDER(is_value, phl_value_info, !strcmp(info->name, "in") && !strcmp(info->type, "i64"))

static void inspection(void)
{
    phl_executor_spec side = {sizeof side, "side", "pool", 1, 0};
    OK(phl_executor_create(connection, &side));
    NEED(phl_limits_list(connection, is_limit, NULL) == 1);
    NEED(phl_workers_list(connection, is_worker, NULL) == 1);
    NEED(phl_executors_list(connection, is_executor, NULL) == 1);
    NEED(phl_sessions_list(connection, is_session, NULL) == 1);
    NEED(phl_plugins_list(connection, is_plugin, NULL) == 1);
    NEED(phl_kernels_list(connection, is_kernel, NULL) == 1);
    NEED(phl_jobs_list(connection, is_job, NULL) == 1);
    NEED(phl_outcomes_list(connection, is_external, NULL) == 1);
    NEED(phl_values_list(connection, is_value, NULL) == 1);
    OK(phl_executor_destroy(connection, "side"));

    phl_status *status;
    OK(phl_trace_start(connection, PHL_TRACE_JOBS));
    NEED(phl_pause(connection) == 1);
    OK(phl_status_get(connection, &status));
    NEED(status->paused && status->tracing && status->workers == 2 && status->sessions == 1);
    phl_status_free(status);
    NEED(phl_resume(connection) == 1);
    submit(PHL_JOB(kernel("std.noop"), PHL_LABEL("traced")));
    for (bool traced = false; !traced;) {
        phl_trace_page *page;
        OK(phl_trace_read(connection, &page));
        for (size_t i = 0; i < page->step_count; i++)
            traced |= strcmp(page->steps[i]->label, "traced") == 0;
        phl_trace_page_free(page);
    }
    OK(phl_trace_stop(connection));
}

int main(int argc, char **argv)
{
    NEED(argc == 4);
    trust = strcmp(argv[2], "trusted") == 0 ? PHL_TRUSTED : 0;
    phl_connect_spec spec = {sizeof spec, NULL, 100,
                             strcmp(argv[3], "rings") ? PHL_SOCKET_ONLY : 0};
    OK(phl_connect_with(&spec, &connection));
    OK(phl_plugin_load(connection, argv[1], trust));
    jobs();
    outcomes();
    children();
    values();
    loops();
    files();
    inspection();
    OK(phl_kernel_free(kernel("first.fill")));
    OK(phl_plugin_unload(connection, "first"));
    OK(phl_flush(connection));
    phl_disconnect(connection);
    puts("all is as it was");
    return 0;
}
