/*
 * A call that the order can answer stays in the host, and one whose result is known waits for the
 * end of the step. The others hand the core to the worker and back.
 */
#include "daemon/host/guest.h"

#include "daemon/core/clock.h"
#include "daemon/host/pledge.h"
#include "daemon/parallel/loop.h"
#include "daemon/plugin/api.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EAGER_PROGRESS = 16, /* reports in one step that are passed on however fast they come */
    PROGRESS_NS = 1000000,
    SPAWN_MAX = LANE_BYTES - 4096,
};

static struct guest *guest_of(phl_job *face)
{
    return (struct guest *)face;
}

static struct step *step_of(phl_job *face)
{
    return guest_of(face)->step;
}

static int ask(phl_job *face, enum call_kind kind, uint64_t first)
{
    return (int)step_ask(step_of(face), kind, first, 0)->result;
}

__attribute__((format(printf, 4, 0))) static void
post_text(phl_job *face, enum call_kind kind, int number, const char *format, va_list values)
{
    char text[LIMIT_MESSAGE] = "";
    (void)vsnprintf(text, sizeof text, format, values);
    size_t size = strlen(text) + 1;
    memcpy(step_post(step_of(face), kind, (uint64_t)number, 0, size), text, size);
}

/* The job */

static phl_id guest_id(phl_job *face)
{
    return step_of(face)->order->job;
}

static unsigned guest_worker(phl_job *face)
{
    return step_of(face)->worker;
}

static int guest_canceled(phl_job *face)
{
    struct order *order = step_of(face)->order;
    uint64_t interruptions = atomic_load(tenant.interruptions);
    if (!order->canceled && interruptions != order->interruptions) {
        order->interruptions = interruptions;
        order->canceled = (uint8_t)ask(face, CALL_CANCELED, 0);
    }
    return order->canceled;
}

static phl_step guest_result(phl_job *face, const void *result, size_t size)
{
    bool fits = size <= PHL_RESULT_MAX;
    void *room = step_post(step_of(face), CALL_RESULT, size, 0, fits ? size : 0);
    if (fits && size > 0)
        memcpy(room, result, size);
    return fits ? PHL_DONE : PHL_ERROR;
}

__attribute__((format(printf, 3, 0))) static phl_step guest_fail(phl_job *face, int code,
                                                                 const char *format, va_list values)
{
    post_text(face, CALL_FAIL, code, format, values);
    return PHL_ERROR;
}

__attribute__((format(printf, 2, 0))) static void guest_log(phl_job *face, const char *format,
                                                            va_list values)
{
    post_text(face, CALL_LOG, 0, format, values);
    step_answer(step_of(face));
}

static void guest_progress(phl_job *face, uint64_t done, uint64_t total)
{
    struct step *step = step_of(face);
    uint64_t now = now_ns();
    step->progress.done = done;
    step->progress.total = total;
    step->progress.is_news =
        step->progress.count >= EAGER_PROGRESS && now - step->progress.told_at < PROGRESS_NS;
    if (step->progress.is_news)
        return;
    step->progress.count++;
    step->progress.told_at = now;
    step_post(step, CALL_PROGRESS, done, total, 0);
    ask(face, CALL_PAUSE, 0);
}

/* Buffers */

static size_t guest_buffer_count(phl_job *face)
{
    return step_of(face)->order->buffer_count;
}

static void forget_view(phl_job *face, size_t index)
{
    step_view_slot(step_of(face), index)->number = 0;
}

/* Makes a call whose answer has the view of the buffer at `index`. */
static int ask_with_view(phl_job *face, enum call_kind kind, size_t index, uint64_t second)
{
    const struct answer *answer = step_ask(step_of(face), kind, index, second);
    *step_view_slot(step_of(face), index) = answer->view;
    return (int)answer->result;
}

static struct view *view_of(phl_job *face, size_t index)
{
    static struct view nothing = {.offset = VIEW_NO_DATA};
    if (index >= guest_buffer_count(face))
        return &nothing;
    struct view *view = step_view_slot(step_of(face), index);
    if (view->number != index + 1)
        ask_with_view(face, CALL_VIEW, index, 0);
    return view;
}

static void *guest_data(phl_job *face, size_t index)
{
    struct view *view = view_of(face, index);
    if (view->watched) {
        view->watched = false;
        step_post(step_of(face), CALL_TOUCH, index, 0, 0);
    }
    return view->offset == VIEW_NO_DATA ? NULL : tenant.store + view->offset;
}

static size_t guest_data_size(phl_job *face, size_t index)
{
    return view_of(face, index)->size;
}

static size_t guest_rows(phl_job *face, size_t index)
{
    return view_of(face, index)->rows;
}

static size_t guest_stride(phl_job *face, size_t index)
{
    return view_of(face, index)->stride;
}

static int guest_resize(phl_job *face, size_t index, size_t size)
{
    return ask_with_view(face, CALL_RESIZE, index, size);
}

static int guest_release(phl_job *face, size_t index)
{
    return ask_with_view(face, CALL_RELEASE, index, 0);
}

static int guest_take(phl_job *face, size_t from, size_t to)
{
    forget_view(face, to);
    return ask_with_view(face, CALL_TAKE, from, to);
}

static int guest_create(phl_job *face)
{
    int index = ask(face, CALL_CREATE, 0);
    if (index >= 0)
        step_of(face)->order->buffer_count = (uint32_t)index + 1;
    return index;
}

/* A wait that the daemon turns down fails the job when the step returns. */
static phl_step post_wait(phl_job *face, enum call_kind kind, uint64_t what)
{
    step_post(step_of(face), kind, what, 0, 0);
    return PHL_WAIT;
}

static phl_step guest_await_buffer(phl_job *face, size_t index)
{
    return post_wait(face, CALL_AWAIT_BUFFER, index);
}

/* Children */

static phl_kernel guest_kernel(phl_job *face, const char *name)
{
    (void)face;
    for (size_t i = 0; i < tenant.def->kernel_count; i++)
        if (strcmp(tenant.def->kernels[i].name, name) == 0)
            return (phl_kernel){i + 1};
    return (phl_kernel){0};
}

/* Returns the size of all its bytes, or more than SPAWN_MAX. */
static size_t describe_spawn(const phl_job_spec *spec, struct spawn *spawn)
{
    *spawn = (struct spawn){
        .kernel = spec->kernel.bits,
        .access_count = spec->access_count,
        .after_count = spec->after_count,
        .args_size = spec->args_size,
        .label_size = spec->label ? strlen(spec->label) + 1 : 0,
        .executor_size = spec->executor ? strlen(spec->executor) + 1 : 0,
        .timeout = spec->timeout,
        .priority = spec->priority,
        .flags = spec->flags,
        .node_plus_one = spec->node_plus_one,
        .reserved = spec->reserved,
    };
    if ((spawn->access_count | spawn->after_count | spawn->args_size) > UINT32_MAX)
        return SIZE_MAX;
    return sizeof *spawn + spawn->access_count * sizeof *spec->accesses +
           spawn->after_count * sizeof *spec->after + spawn->args_size + spawn->label_size +
           spawn->executor_size;
}

static char *put(char *at, const void *bytes, size_t size)
{
    return size > 0 ? mempcpy(at, bytes, size) : at;
}

static int guest_spawn(phl_job *face, const phl_job_spec *spec, phl_outcome *outcome)
{
    if (spec->size != sizeof *spec)
        return api_spawn_other_size(face, spec, outcome);
    struct spawn spawn;
    size_t size = describe_spawn(spec, &spawn);
    if (size > SPAWN_MAX) {
        phl_fail(face, E2BIG, "cannot spawn a child: its spec is past the limit of %d MiB",
                 LANE_BYTES >> 20);
        return -E2BIG;
    }
    char *at = step_post(step_of(face), CALL_SPAWN, outcome != NULL, 0, size);
    at = put(at, &spawn, sizeof spawn);
    at = put(at, spec->accesses, spawn.access_count * sizeof *spec->accesses);
    at = put(at, spec->after, spawn.after_count * sizeof *spec->after);
    at = put(at, spec->args, spawn.args_size);
    at = put(at, spec->label, spawn.label_size);
    put(at, spec->executor, spawn.executor_size);
    for (size_t i = 0; i < spawn.access_count; i++)
        forget_view(face, (uint32_t)spec->accesses[i].value.bits - 1);
    guest_of(face)->has_family = true;

    const struct answer *answer = step_answer(step_of(face));
    if (outcome && answer->result == 0)
        outcome->bits = answer->handle;
    return (int)answer->result;
}

static phl_step guest_await(phl_job *face, phl_outcome handle)
{
    return post_wait(face, CALL_AWAIT, handle.bits);
}

static phl_step guest_join(phl_job *face)
{
    return post_wait(face, CALL_JOIN, 0);
}

static phl_outcome guest_dependency(phl_job *face, size_t index)
{
    return (phl_outcome){step_ask(step_of(face), CALL_DEPENDENCY, index, 0)->handle};
}

static int guest_peek(phl_job *face, phl_outcome handle)
{
    return ask(face, CALL_PEEK, handle.bits);
}

static int guest_peek_result(phl_job *face, phl_outcome handle, void *result, size_t size)
{
    const struct answer *answer = step_ask(step_of(face), CALL_PEEK_RESULT, handle.bits, size);
    if (answer->result > 0)
        memcpy(result, answer->bytes, (size_t)answer->result);
    return (int)answer->result;
}

static const char *guest_peek_message(phl_job *face, phl_outcome handle)
{
    const struct answer *answer = step_ask(step_of(face), CALL_PEEK_MESSAGE, handle.bits, 0);
    if (!answer->result)
        return NULL;
    const char *message = step_keep_text(step_of(face), answer->bytes);
    return message ? message : "the plugin's host has no memory for the message";
}

static int guest_cancel(phl_job *face, phl_outcome handle)
{
    return ask(face, CALL_CANCEL, handle.bits);
}

static int guest_drop(phl_job *face, phl_outcome handle)
{
    return ask(face, CALL_DROP, handle.bits);
}

static int guest_promise_new(phl_job *face, phl_promise **promise, phl_outcome *outcome)
{
    struct pledge *pledge = malloc(sizeof *pledge);
    if (!pledge)
        return -ENOMEM;
    guest_of(face)->has_family = true;
    const struct answer *answer = step_ask(step_of(face), CALL_PROMISE_NEW, 0, 0);
    if (answer->result < 0) {
        free(pledge);
        return (int)answer->result;
    }
    *pledge = (struct pledge){.public.api = &guest_api, .id = answer->promise};
    *promise = &pledge->public;
    outcome->bits = answer->handle;
    return 0;
}

static int guest_timer_new(phl_job *face, int64_t delay, phl_outcome *outcome)
{
    guest_of(face)->has_family = true;
    const struct answer *answer = step_ask(step_of(face), CALL_TIMER_NEW, (uint64_t)delay, 0);
    if (answer->result == 0)
        outcome->bits = answer->handle;
    return (int)answer->result;
}

static unsigned guest_worker_count(phl_job *face)
{
    return (unsigned)step_ask(step_of(face), CALL_WORKER_COUNT, 0, 0)->result;
}

static phl_step guest_loop(phl_job *face, const phl_loop *loop)
{
    return loop_step(face, loop, tenant.def->kernels[step_of(face)->order->kernel].flags);
}

const struct phl_api guest_api = {
    .size = sizeof guest_api,
    .id = guest_id,
    .worker = guest_worker,
    .canceled = guest_canceled,
    .result = guest_result,
    .fail = guest_fail,
    .log = guest_log,
    .progress = guest_progress,
    .buffer_count = guest_buffer_count,
    .data = guest_data,
    .data_size = guest_data_size,
    .rows = guest_rows,
    .stride = guest_stride,
    .resize = guest_resize,
    .release = guest_release,
    .take = guest_take,
    .create = guest_create,
    .await_buffer = guest_await_buffer,
    .kernel = guest_kernel,
    .spawn = guest_spawn,
    .await = guest_await,
    .join = guest_join,
    .dependency = guest_dependency,
    .peek = guest_peek,
    .peek_result = guest_peek_result,
    .peek_message = guest_peek_message,
    .cancel = guest_cancel,
    .drop = guest_drop,
    .promise_new = guest_promise_new,
    .promise_canceled = pledge_canceled,
    .promise_done = pledge_done,
    .promise_fail = pledge_fail,
    .timer_new = guest_timer_new,
    .worker_count = guest_worker_count,
    .loop = guest_loop,
};
