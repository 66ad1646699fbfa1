#include "daemon/host/jobs/root.h"

#include "daemon/base/bytes.h"
#include "daemon/base/clock.h"
#include "daemon/host/jobs/output.h"
#include "daemon/host/link/ipc.h"
#include "daemon/runtime/job/build.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/outcome/future.h"

#include <glib.h>
#include <signal.h>

pthread_mutex_t roots_mutex = PTHREAD_MUTEX_INITIALIZER;

struct job *root_new(struct job_record *record, const struct task *task,
                     const struct import_ops *ops)
{
    const struct job_spec spec = {
        .kernel = &this_host.plugin->kernels[record->kernel],
        .args = record_args(record),
        .args_size = record->args_size,
        .label = record_args(record) + record->args_size,
        .label_size = record->label_size,
        .flags = record->job_flags,
        .extra_size = sizeof(struct root),
    };
    bool is_small = !(spec.label_size | spec.flags) &&
                    job_is_small(spec.kernel, spec.args_size + sizeof(struct root), 0);
    /* The compiler makes a second copy for the first case, without all that a simple job lacks. */
    const struct job_spec simple = {.kernel = spec.kernel,
                                    .args = spec.args,
                                    .args_size = spec.args_size,
                                    .is_small = true,
                                    .extra_size = sizeof(struct root)};
    struct job *job = likely(is_small) ? job_new_imported(task, &simple, record->id, record->pid)
                                       : job_new_imported(task, &spec, record->id, record->pid);
    if (unlikely(!job))
        return NULL;
    struct root *root = root_of(job);
    root->import = (struct import){ops, this_host.storage.base, this_host.storage.read_base,
                                   record->views, record->view_count};
    root->job = job;
    root->record = record;
    atomic_init(&root->has_tickets, !(record->flags & RECORD_IS_EARLY));
    return job;
}

COLD_PATH static void prepare(struct job *job)
{
    struct root *root = root_of(job);
    uint8_t flags = root->record->flags;
    if (flags & RECORD_REPORTS_START) {
        struct message message = root_message(root, MESSAGE_STARTED);
        message.first = now_ns();
        message.second = clock_ns(CLOCK_REALTIME);
        ipc_post(message, NULL);
    }
    if (flags & RECORD_LOGS_OUTPUT) {
        root->is_listening = true;
        output_add_listener(job);
    }
    /* A worker that lends for one step seldom reads messages, and must start the timeout now. */
    if ((flags & RECORD_HAS_TIMEOUT) && this_host_thread->is_for_one_step)
        ipc_flush();
    if ((flags & RECORD_NEEDS_BUFFERS) && !import_make_buffers(job))
        host_fatal("start a job", -ENOMEM);
}

void root_run(struct job *job)
{
    const struct root *root = root_of(job);
    for (size_t i = 0; i < root->import.view_count; i++) {
        const struct view *view = &root->import.views[i];
        const char *data = view_mapping(&root->import, view) + (ptrdiff_t)view->offset;
        if (view->mode == PHL_READ)
            __builtin_prefetch(data);
        else
            prefetch_to_write(data);
        __builtin_prefetch(this_host.storage.base + (ptrdiff_t)view->offset - RED_ZONE_BEFORE);
    }
    if (unlikely(root->record->flags &
                 (RECORD_REPORTS_START | RECORD_NEEDS_BUFFERS | RECORD_LOGS_OUTPUT)))
        prepare(job);
    job_start_imported(job);
    job_run(job);
}

static void await_tickets(struct root *root)
{
    enum {
        PAUSE_NS = 50000
    };
    for (struct answer answer; !atomic_load(&root->has_tickets);) {
        ipc_ask(root_message(root, MESSAGE_GRANTED), NULL, &answer);
        if (!answer.number) /* the daemon has probably retired the predecessors just now */
            ipc_ask(root_message(root, MESSAGE_GRANTED), NULL, &answer);
        if (answer.number)
            atomic_store(&root->has_tickets, true);
        else
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
}

struct message root_message_about(struct root *root, enum message_kind kind, size_t index)
{
    struct message message = root_message(root, kind);
    message.index = (uint32_t)index;
    await_tickets(root);
    return message;
}

bool root_has_turn(struct job *job, size_t index)
{
    struct answer answer;
    ipc_ask(root_message_about(root_of(job), MESSAGE_TURN, index), NULL, &answer);
    return answer.number;
}

/* Errors */

void root_post_error(struct root *root, struct message message, struct error *error)
{
    struct error_copy copy = {0};
    if (error) {
        pthread_mutex_lock(&roots_mutex);
        message.size = (uint32_t)error_table_pack(&root->errors, SIDE_HOST, error, &copy);
        pthread_mutex_unlock(&roots_mutex);
    }
    ipc_post(message, &copy);
}

struct error *root_take_error(struct root *root, const struct error_copy *copy)
{
    return error_table_unpack(&root->errors, copy, g_intern_string(copy->kernel), copy->canceler);
}

void root_interrupt(struct job *job, const void *data, size_t size)
{
    struct root *root = root_of(job);
    struct error_copy copy = {0};
    memcpy(&copy, data, size < sizeof copy ? size : sizeof copy);
    pthread_mutex_lock(&roots_mutex);
    struct error *error =
        root->has_ended ? NULL : error_ref(root->interruption = root_take_error(root, &copy));
    pthread_mutex_unlock(&roots_mutex);
    if (error && outcome_fail_with(&job->outcome, error) == PHL_AFTER_START &&
        this_host.cancel_signal)
        pthread_kill(this_host.first_thread, this_host.cancel_signal);
}

void root_fetch_dependency(struct job *job, size_t index)
{
    struct root *root = root_of(job);
    struct answer answer;
    ipc_ask(root_message_about(root, MESSAGE_DEPENDENCY, index), NULL, &answer);

    struct outcome *copy =
        future_new_external((struct future_spec){.id = answer.id, .uid = this_host.user.uid});
    if (!copy)
        host_fatal("look at a dependency", -ENOMEM);
    pthread_mutex_lock(&roots_mutex);
    struct error *error =
        answer.number == PHL_DONE ? NULL : root_take_error(root, &answer.bytes.error);
    pthread_mutex_unlock(&roots_mutex);
    outcome_finish(copy, error, answer.bytes.result, answer.size);
    dependency_set(&job_dependencies(job)[index], copy);
    outcome_unref(copy);
}

/* Metadata */

void root_log(struct job *job, const char *line, size_t size)
{
    struct message message = root_message(root_of(job), MESSAGE_LOG);
    message.size = (uint32_t)size;
    ipc_post(message, line);
}

void root_progress(struct job *job, uint64_t done, uint64_t total)
{
    struct message message = root_message(root_of(job), MESSAGE_PROGRESS);
    message.first = done;
    message.second = total;
    ipc_post(message, NULL);
}

void root_step_ended(struct job *job, uint64_t duration)
{
    struct message message = root_message(root_of(job), MESSAGE_STEPPED);
    message.first = duration;
    ipc_post(message, NULL);
}

/* Ending */

static void post_seen(uint32_t key, void *root)
{
    struct message message = root_message(root, MESSAGE_SEEN);
    message.first = key;
    ipc_post(message, NULL);
}

COLD_PATH static void report_errors(struct root *root)
{
    struct error *error = root->job->outcome.error;
    pthread_mutex_lock(&roots_mutex);
    bool must_report = error && error != root->interruption;
    root->has_ended = true;
    pthread_mutex_unlock(&roots_mutex);
    if (must_report)
        root_post_error(root, root_message(root, MESSAGE_FAILED), error);
    error_table_visit_seen(root->errors, post_seen, root);
    error_table_free(root->errors);
    root->errors = NULL;
}

void root_free(struct job *job)
{
    struct root *root = root_of(job);
    if (unlikely(root->is_commanded)) {
        pthread_mutex_lock(&roots_mutex);
        root->has_ended = true; /* an interruption may have come too late to change its outcome */
        error_table_free(root->errors);
        pthread_mutex_unlock(&roots_mutex);
    }
    job_unref(job);
}

bool root_report_end(struct job *job)
{
    struct root *root = root_of(job);
    const struct outcome *outcome = &job->outcome;
    if (unlikely(outcome->error || !job->has_views))
        report_errors(root);
    if (unlikely(outcome->error)) {
        root->record->result_size = RESULT_OF_FAILURE;
    } else if (outcome->result_size > 0) {
        memcpy(root->record->result, outcome->result, sizeof outcome->result);
        root->record->result_size = outcome->result_size;
    }
    return !outcome->error &&
           !atomic_load_explicit(&root->hands_back_successors, memory_order_relaxed);
}
