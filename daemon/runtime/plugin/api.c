#include "daemon/runtime/plugin/api.h"

#include "daemon/base/bytes.h"
#include "daemon/runtime/job/import.h"
#include "daemon/runtime/job/inbox.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/job/scope.h"
#include "daemon/runtime/job/violation.h"
#include "daemon/runtime/job/wait_count.h"

#include "daemon/runtime/job/build.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/signature.h"
#include "daemon/runtime/loop/loop.h"
#include "daemon/runtime/plugin/plugin.h"
#include "daemon/runtime/value/contents.h"
#include "proto/sized.h"

#include <errno.h>
#include <string.h>

static struct job *job_in(phl_job *abi)
{
    return container_of(abi, struct job, abi);
}

static void api_cleanup(struct job *job)
{
    if (kernel_has_aligned_state(job))
        job->kernel->def.cleanup(&job->abi);
}

/* The job */

static phl_id api_id(phl_job *abi)
{
    return job_in(abi)->outcome.id;
}

static unsigned api_worker(phl_job *abi)
{
    (void)abi;
    return worker_index();
}

static unsigned api_worker_count(phl_job *abi)
{
    struct services *services = job_in(abi)->task.owner->user->services;
    return services->count_workers(services, job_in(abi)->task.placement);
}

/* `trusted` of the plugin does not tell, since it is also set in the plugin's host. */
static int api_is_trusted(phl_job *abi)
{
    return !job_is_imported(job_root(job_in(abi)));
}

static int api_canceled(phl_job *abi)
{
    inbox_check();
    return outcome_state(&job_in(abi)->outcome) != PHL_PENDING;
}

static phl_step api_result(phl_job *abi, const void *result, size_t size)
{
    struct job *job = job_in(abi);
    if (size > PHL_RESULT_MAX)
        return job_fail(job, outcome_error(&job->outcome, -EMSGSIZE,
                                           "the result has %zu bytes, and the limit is %d", size,
                                           PHL_RESULT_MAX));
    bytes_copy(job->outcome.result, result, size);
    job->outcome.result_size = (uint8_t)size;
    return PHL_DONE;
}

__attribute__((format(printf, 3, 0))) static phl_step api_fail(phl_job *abi, int code,
                                                               const char *format, va_list values)
{
    struct job *job = job_in(abi);
    const struct outcome *origin = &job->outcome;
    return job_fail(job,
                    error_newv_at(PHL_ERROR, code, origin->id, origin->kernel, format, values));
}

__attribute__((format(printf, 2, 0))) static void api_log(phl_job *abi, const char *format,
                                                          va_list values)
{
    metadata_log(job_in(abi), format, values);
}

static void api_progress(phl_job *abi, uint64_t done, uint64_t total)
{
    metadata_set_progress(job_in(abi), done, total);
}

static int api_set_cleanup(phl_job *abi, phl_cleanup *cleanup)
{
    if (job_state(job_in(abi)) == JOB_ENDING)
        return -EINVAL;
    struct scope *scope = scope_of(job_in(abi));
    if (!scope)
        return -ENOMEM;
    scope->cleanup = cleanup;
    return 0;
}

/* Buffers */

static size_t api_buffer_count(phl_job *abi)
{
    struct job *job = job_in(abi);
    return job->has_views ? import_of(job)->view_count : scope_buffer_count(job);
}

HOT_PATH OWN_PATH static void *data_in_buffer(struct job *job, size_t index)
{
    struct buffer *buffer = scope_buffer(job, index);
    return buffer ? buffer_data(buffer) : NULL;
}

static void *api_data(phl_job *abi, size_t index)
{
    struct job *job = job_in(abi);
    return job->has_views ? import_data(import_of(job), index) : data_in_buffer(job, index);
}

static struct view_shape shape_at(phl_job *abi, size_t index)
{
    struct job *job = job_in(abi);
    if (job->has_views)
        return import_shape(import_of(job), index);
    const struct buffer *buffer = scope_buffer(job, index);
    struct region region = buffer ? buffer_region(buffer) : (struct region){0};
    return (struct view_shape){region.rows * region.row_size, region.rows, region.stride};
}

HOT_PATH static size_t api_data_size(phl_job *abi, size_t index)
{
    return shape_at(abi, index).size;
}

static size_t api_rows(phl_job *abi, size_t index)
{
    return shape_at(abi, index).rows;
}

static size_t api_stride(phl_job *abi, size_t index)
{
    return shape_at(abi, index).stride;
}

HOT_PATH static void *api_data_and_shape(phl_job *abi, size_t index, phl_shape *shape)
{
    struct view_shape found = shape_at(abi, index);
    *shape = (phl_shape){found.size, found.rows, found.stride};
    return api_data(abi, index);
}

static int api_resize(phl_job *abi, size_t index, size_t size)
{
    if (!import_make_buffers(job_in(abi)))
        return -ENOMEM;
    struct buffer *buffer = scope_buffer(job_in(abi), index);
    job_check_buffer(job_in(abi), index);
    return buffer ? error_into_code(buffer_resize(buffer, size)) : -EBADF;
}

static int api_release(phl_job *abi, size_t index)
{
    inbox_check();
    if (!import_make_buffers(job_in(abi)))
        return -ENOMEM;
    bool was_held = job_release(job_in(abi), index);
    defer_run();
    return was_held ? 0 : -EBADF;
}

static int api_take(phl_job *abi, size_t from, size_t to)
{
    if (!import_make_buffers(job_in(abi)))
        return -ENOMEM;
    struct buffer *source = scope_buffer(job_in(abi), from);
    struct buffer *target = scope_buffer(job_in(abi), to);
    job_check_buffer(job_in(abi), from);
    job_check_buffer(job_in(abi), to);
    return source && target ? error_into_code(buffer_take(source, target)) : -EBADF;
}

static int api_create(phl_job *abi)
{
    struct job *job = job_in(abi);
    int code = import_make_buffers(job) ? error_into_code(scope_create_value(job)) : -ENOMEM;
    return code ? code : (int)scope_buffer_count(job) - 1;
}

static phl_step api_await_buffer(phl_job *abi, size_t index)
{
    if (!import_make_buffers(job_in(abi)))
        return phl_fail(abi, ENOMEM, "the plugin's host is out of memory");
    return job_await_buffer(job_in(abi), index);
}

static int api_poll_buffer(phl_job *abi, size_t index)
{
    struct job *job = job_in(abi);
    inbox_check();
    if (!import_make_buffers(job))
        return -ENOMEM;
    struct buffer *buffer = scope_buffer(job, index);
    if (!buffer || buffer->state == BUFFER_CLOSED)
        return -EBADF;
    return job_is_imported(job) && buffer->state == BUFFER_QUEUED
               ? import_of(job)->ops->has_turn(job, index)
               : buffer_has_turn(buffer);
}

/* Children */

static phl_kernel api_kernel(phl_job *abi, const char *name)
{
    const struct kernel *kernel = plugin_kernel(plugin_of(job_in(abi)->kernel), name);
    return kernel ? kernel->self : (phl_kernel){0};
}

static const struct kernel *kernel_of(const struct job *parent, const phl_job_spec *spec)
{
    if (likely(spec->kernel.bits == parent->abi.self.bits))
        return parent->kernel;
    const struct plugin *plugin = plugin_of(parent->kernel);
    uint64_t index = spec->kernel.bits - 1;
    return index < plugin->kernel_count ? &plugin->kernels[index] : NULL;
}

static bool has_options(const phl_job_spec *spec)
{
    return (uintptr_t)spec->label | (uintptr_t)spec->executor | (uint64_t)spec->timeout |
           ((uint32_t)spec->priority | spec->flags | spec->node_plus_one | spec->reserved);
}

static struct error *make_room_for_child(struct job *parent, bool has_links, bool named)
{
    if (has_links && !import_make_buffers(parent))
        return error_no_memory();
    struct scope *scope = scope_of(parent);
    if (unlikely(!scope))
        return error_no_memory();
    return named ? scope_reserve_handle(scope) : NULL;
}

OWN_PATH static struct job *new_child_with_options(struct job *parent, struct job_spec child,
                                                   const phl_job_spec *spec, struct error **error)
{
    child.label = spec->label;
    child.label_size = spec->label ? strlen(spec->label) : 0;
    child.executor = spec->executor;
    child.executor_size = spec->executor ? strlen(spec->executor) : 0;
    child.timeout = spec->timeout > 0 ? (uint64_t)spec->timeout : 0;
    child.priority = spec->priority;
    child.flags = spec->flags;
    child.node_plus_one = spec->node_plus_one;
    struct job *job = job_new_child(parent, &child, error);
    if (job && spec->timeout < PHL_FOREVER)
        job_refuse(job, -EINVAL, "its timeout is negative and not PHL_FOREVER");
    if (job && spec->reserved)
        job_refuse(job, -EINVAL, "its reserved field is not zero");
    return job;
}

static struct job *new_child(struct job *parent, const phl_job_spec *spec,
                             const struct kernel *kernel, bool is_simple, struct error **error)
{
    struct job_spec child = {
        .kernel = kernel,
        .args = spec->args,
        .args_size = spec->args_size,
        .access_count = is_simple ? 0 : spec->access_count,
        .after_count = is_simple ? 0 : spec->after_count,
        .is_small = is_simple,
    };
    return !is_simple && has_options(spec) ? new_child_with_options(parent, child, spec, error)
                                           : job_new_child(parent, &child, error);
}

/* Fails the parent. Takes over the error, and returns its code. */
COLD_PATH static int cannot_spawn(struct job *parent, struct error *error)
{
    job_fail(parent, outcome_error(&parent->outcome, error->code, "cannot spawn a child: %s",
                                   error->message));
    return error_into_code(error);
}

/*
 * The lower half of a held value is the index of a buffer plus one. The upper half is 0, a part's
 * index plus one, or RANGE_NUMBERS plus a range's number.
 */
static phl_value api_held_range(phl_job *abi, size_t index, size_t offset, size_t size)
{
    uint32_t number;
    struct error *error = scope_name_range(job_in(abi), (phl_range){offset, size}, &number);
    if (error)
        (void)cannot_spawn(job_in(abi), error);
    if (error || index >= UINT32_MAX)
        return (phl_value){0};
    return (phl_value){(uint64_t)(RANGE_NUMBERS + number) << 32 | (index + 1)};
}

static size_t lender_index(const phl_access *access)
{
    return (size_t)(uint32_t)access->value.bits - 1;
}

static struct buffer *lender_of(struct job *parent, const phl_access *access)
{
    return scope_buffer(parent, lender_index(access));
}

/* Converts a spec from another version's layout, and spawns the child from that. */
COLD_PATH static int spawn_other_size(phl_job *abi, const phl_job_spec *spec, phl_outcome *outcome)
{
    phl_job_spec known;
    int code = sized_copy_spec(SIZED_TYPE(phl_job_spec), &known, spec);
    if (code)
        phl_fail(abi, code, "cannot spawn a child: its phl_job_spec %s", sized_why(code));
    return code ? code : phl_spawn(abi, &known, outcome);
}

static void link_child(struct job *parent, struct job *child, const phl_job_spec *spec)
{
    for (size_t i = 0; i < spec->access_count; i++) {
        uint32_t upper = (uint32_t)(spec->accesses[i].value.bits >> 32);
        struct buffer *lender = lender_of(parent, &spec->accesses[i]);
        /* The mode 0 is refused. */
        uint32_t mode = spec->accesses[i].reserved ? 0 : spec->accesses[i].mode;
        job_check_buffer(parent, lender_index(&spec->accesses[i]));
        if (upper >= RANGE_NUMBERS)
            job_borrow_range(child, i, lender, scope_find_range(parent, upper - RANGE_NUMBERS),
                             mode);
        else
            job_borrow(child, i, lender, upper ? (size_t)upper - 1 : BUFFER_WHOLE, mode);
    }
    for (size_t i = 0; i < spec->access_count; i++)
        buffer_note_loan(lender_of(parent, &spec->accesses[i]), &job_buffers(child)[i]);
    for (size_t i = 0; i < spec->after_count; i++)
        job_after(child, i, scope_find(parent, spec->after[i].bits));
}

static int spawn(struct job *parent, const phl_job_spec *spec, phl_outcome *outcome,
                 const struct kernel *kernel, bool is_simple)
{
    bool has_links = !is_simple && (spec->access_count | spec->after_count);
    struct error *error = make_room_for_child(parent, has_links, outcome);
    struct job *child = likely(!error) ? new_child(parent, spec, kernel, is_simple, &error) : NULL;
    if (unlikely(!child))
        return cannot_spawn(parent, error);
    if (has_links)
        link_child(parent, child, spec);
    if (outcome)
        outcome->bits = scope_name(job_scope(parent), &child->outcome);
    if (is_simple)
        job_launch_alone(child, kernel);
    else
        job_launch(child);
    defer_run();
    return 0;
}

HOT_PATH OWN_PATH static int spawn_any(struct job *parent, const phl_job_spec *spec,
                                       phl_outcome *outcome)
{
    if (job_state(parent) == JOB_ENDING)
        return cannot_spawn(parent, error_new(-EINVAL, "a cleanup hook comes after all children"));
    return spec->size == sizeof *spec ? spawn(parent, spec, outcome, kernel_of(parent, spec), false)
                                      : spawn_other_size(&parent->abi, spec, outcome);
}

/* The compiler makes a second copy of spawn() here, without all that a simple child lacks. */
HOT_PATH static int api_spawn(phl_job *abi, const phl_job_spec *spec, phl_outcome *outcome)
{
    struct job *parent = job_in(abi);
    const struct kernel *kernel =
        likely(spec->size == sizeof *spec) ? kernel_of(parent, spec) : NULL;
    if (unlikely(!kernel || !job_is_small(kernel, spec->args_size, 0) ||
                 (spec->access_count | spec->after_count) || has_options(spec) ||
                 job_state(parent) == JOB_ENDING))
        return spawn_any(parent, spec, outcome);
    return spawn(parent, spec, outcome, kernel, true);
}

COLD_PATH static phl_step fail_for_stale_wait(struct job *job)
{
    return job_fail(job,
                    outcome_error(&job->outcome, -ESTALE, "the kernel awaited a stale handle"));
}

HOT_PATH static phl_step api_await(phl_job *abi, phl_outcome handle)
{
    struct job *job = job_in(abi);
    struct outcome *outcome = scope_find(job, handle.bits);
    return outcome ? job_await_outcome(job, outcome) : fail_for_stale_wait(job);
}

static phl_step api_await_any(phl_job *abi, const phl_outcome *handles, size_t count)
{
    struct job *job = job_in(abi);
    if (count == 0)
        return phl_fail(abi, EINVAL, "the kernel awaited any of no outcomes");
    for (size_t i = 0; i < count; i++)
        if (!scope_find(job, handles[i].bits))
            return fail_for_stale_wait(job);
    struct error *error = NULL;
    struct selector *selector =
        scope_of(job) ? selector_new(count, user_budget(job->task.owner->user), &error)
                      : error_set(&error, error_no_memory());
    if (!selector) {
        phl_step step = phl_fail(abi, error->code, "cannot wait: %s", error->message);
        error_unref(error);
        return step;
    }
    for (size_t i = 0; i < count; i++)
        selector->members[i].on = outcome_ref(scope_find(job, handles[i].bits));
    return job_await_any(job, selector);
}

static phl_step api_join(phl_job *abi)
{
    return job_await_children(job_in(abi));
}

static phl_outcome api_dependency(phl_job *abi, size_t index)
{
    struct job *job = job_in(abi);
    if (unlikely(job_is_imported(job)) && import_make_buffers(job) && index < job->after_count &&
        !job_dependencies(job)[index].on)
        import_of(job)->ops->fetch_dependency(job, index);
    return (phl_outcome){scope_name_dependency(job, index)};
}

/* Whether the outcome is a child, a promise or a timer that some job has made. */
static bool has_parent(struct outcome *outcome)
{
    return outcome_is_job(outcome) ? job_of(outcome)->parent_id : future_of(outcome)->parent_id;
}

/*
 * A member whose error the kernel has seen no longer fails the job. The error of a client's outcome
 * counts as seen by the job's session. A sibling's error stays for the parent to handle.
 */
COLD_PATH static void see_error(struct job *job, phl_outcome handle, struct outcome *outcome)
{
    if (scope_find_member(job, handle.bits))
        scope_excuse(job, outcome);
    else if (!has_parent(outcome) && job_state(job) != JOB_ENDING)
        error_mark_seen(outcome->error, job->task.owner->number);
}

/* Finds the outcome, and returns its state or -ESTALE. */
static int peek(phl_job *abi, phl_outcome handle, struct outcome **outcome)
{
    struct job *job = job_in(abi);
    inbox_check();
    *outcome = scope_find(job, handle.bits);
    if (!*outcome)
        return -ESTALE;
    int state = outcome_state(*outcome);
    if (unlikely(state > PHL_DONE))
        see_error(job, handle, *outcome);
    return state;
}

HOT_PATH static int api_poll_outcome(phl_job *abi, phl_outcome handle)
{
    inbox_check();
    struct outcome *outcome = scope_find(job_in(abi), handle.bits);
    return outcome ? outcome_state(outcome) : -ESTALE;
}

static int api_peek(phl_job *abi, phl_outcome handle)
{
    struct outcome *outcome;
    return peek(abi, handle, &outcome);
}

/* Returns 0 if the outcome is done, and otherwise a negative errno. */
COLD_PATH static int code_of(phl_job *abi, phl_outcome handle)
{
    struct outcome *outcome;
    int state = peek(abi, handle, &outcome);
    if (state == PHL_PENDING)
        return -EAGAIN;
    return state < 0 ? state : state == PHL_DONE ? 0 : outcome->error->code;
}

HOT_PATH static int api_peek_result(phl_job *abi, phl_outcome handle, void *result, size_t size)
{
    struct outcome *outcome = scope_find(job_in(abi), handle.bits);
    if (unlikely(!outcome || outcome_state(outcome) != PHL_DONE)) {
        int code = code_of(abi, handle);
        if (code < 0)
            return code;
    }
    if (outcome->result_size > size)
        return -EMSGSIZE;
    bytes_copy(result, outcome->result, outcome->result_size);
    return outcome->result_size;
}

static const char *api_peek_message(phl_job *abi, phl_outcome handle)
{
    struct outcome *outcome;
    return peek(abi, handle, &outcome) > PHL_DONE ? outcome->error->message : NULL;
}

static phl_id api_peek_origin(phl_job *abi, phl_outcome handle, const char **kernel)
{
    struct outcome *outcome;
    const struct error *error = peek(abi, handle, &outcome) > PHL_DONE ? outcome->error : NULL;
    if (kernel)
        *kernel = error && error->kernel ? error->kernel : "";
    return error ? error->origin : 0;
}

static phl_step api_fail_as(phl_job *abi, phl_outcome handle)
{
    struct outcome *outcome = scope_find(job_in(abi), handle.bits);
    if (!outcome)
        return phl_fail(abi, ESTALE, "the kernel passed on the error of a stale handle");
    if (outcome_state(outcome) <= PHL_DONE)
        return phl_fail(abi, EINVAL, "the kernel passed on the error of an outcome that has none");
    return job_fail(job_in(abi), error_ref(outcome->error));
}

static int api_cancel(phl_job *abi, phl_outcome handle)
{
    struct outcome *member = scope_find_member(job_in(abi), handle.bits);
    if (!member)
        return -ESTALE;
    inbox_check();
    int when = outcome_cancel_by(member, job_as_canceler(job_in(abi)), "canceled by its parent");
    defer_run();
    return when;
}

static int api_drop(phl_job *abi, phl_outcome handle)
{
    return scope_drop(job_in(abi), handle.bits, true) ? 0 : -ESTALE;
}

static int api_free_handle(phl_job *abi, phl_outcome handle)
{
    return scope_drop(job_in(abi), handle.bits, false) ? 0 : -ESTALE;
}

static int api_promise_new(phl_job *abi, phl_promise **promise, phl_outcome *outcome)
{
    struct job *job = job_in(abi);
    return promise_new(&plugin_of(job->kernel)->promises, job, promise, &outcome->bits);
}

static int api_timer_new(phl_job *abi, int64_t delay, phl_outcome *outcome)
{
    struct job *job = job_in(abi);
    struct services *services = job->task.owner->user->services;
    if (delay < 0)
        return -EINVAL;
    struct scope *scope = scope_of(job);
    int code = scope ? error_into_code(scope_reserve_handle(scope)) : -ENOMEM;
    if (code)
        return code;
    struct future_spec from = scope_future_spec(job);
    struct outcome *timer = services->new_timer(services, (uint64_t)delay, &from);
    if (!timer)
        return -ENOMEM;
    outcome->bits = scope_name(scope, timer);
    scope_add(scope, timer);
    defer_run();
    return 0;
}

static phl_step api_loop(phl_job *abi, const phl_loop *loop)
{
    return loop_step(abi, loop, job_in(abi)->kernel->def.flags);
}

const struct phl_api api_table = {
    .size = sizeof api_table,
    .id = api_id,
    .worker = api_worker,
    .canceled = api_canceled,
    .result = api_result,
    .fail = api_fail,
    .log = api_log,
    .progress = api_progress,
    .buffer_count = api_buffer_count,
    .data = api_data,
    .data_size = api_data_size,
    .rows = api_rows,
    .stride = api_stride,
    .resize = api_resize,
    .release = api_release,
    .take = api_take,
    .create = api_create,
    .await_buffer = api_await_buffer,
    .kernel = api_kernel,
    .spawn = api_spawn,
    .await = api_await,
    .join = api_join,
    .dependency = api_dependency,
    .peek = api_peek,
    .peek_result = api_peek_result,
    .peek_message = api_peek_message,
    .cancel = api_cancel,
    .drop = api_drop,
    .promise_new = api_promise_new,
    .promise_canceled = promise_canceled,
    .promise_done = promise_done,
    .promise_fail = promise_fail,
    .timer_new = api_timer_new,
    .worker_count = api_worker_count,
    .loop = api_loop,
    .is_trusted = api_is_trusted,
    .held_range = api_held_range,
    .poll_buffer = api_poll_buffer,
    .await_any = api_await_any,
    .peek_origin = api_peek_origin,
    .fail_as = api_fail_as,
    .free_handle = api_free_handle,
    .poll_outcome = api_poll_outcome,
    .data_and_shape = api_data_and_shape,
    .set_cleanup = api_set_cleanup,
};

const struct kernel api_kernel_model = {.cleanup = api_cleanup, .api = &api_table};
