#include "daemon/fence/calls.h"

#include "daemon/core/family.h"
#include "daemon/plugin/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct view view_of_buffer(struct job *job, size_t index)
{
    struct view view = {.offset = VIEW_NO_DATA, .number = (uint32_t)index + 1};
    const struct buffer *buffer = family_buffer(job, index);
    if (!buffer || buffer->state != BUFFER_HELD)
        return view;
    struct region region = buffer_region(buffer);
    if (buffer->value->base->data)
        view.offset = (uint64_t)(buffer_address(buffer) - job->owner->domain->storage->base);
    view.size = region.rows * region.row_size;
    view.rows = region.rows;
    view.stride = region.stride;
    view.watched = buffer_right(buffer) == PHL_OVERWRITE;
    return view;
}

int host_keep(struct host *host, struct job *job)
{
    if (stay_of(job))
        return 0;
    int error = stay_begin(&host->stays, job, host);
    if (!error)
        host_ref(host);
    return error;
}

/* Takes `count` things of `size` bytes from what is left. NULL if there are not that many. */
static char *take(char **at, const char *end, uint64_t count, size_t size)
{
    char *start = *at;
    if (!start || count > (size_t)(end - start) / size)
        return *at = NULL;
    *at += count * size;
    return start;
}

static bool take_text(char **at, const char *end, uint64_t size, const char **text)
{
    char *start = take(at, end, size, 1);
    *text = size ? start : NULL;
    return start && (size == 0 || start[size - 1] == '\0');
}

/* The spec points into `bytes`. */
static bool read_spec(char *bytes, size_t size, phl_job_spec *spec)
{
    const char *end = bytes + size;
    char *at = bytes;
    const struct spawn *spawn = (void *)take(&at, end, 1, sizeof *spawn);
    if (!spawn)
        return false;
    *spec = (phl_job_spec){
        .size = sizeof *spec,
        .kernel.bits = spawn->kernel,
        .access_count = spawn->access_count,
        .after_count = spawn->after_count,
        .args_size = spawn->args_size,
        .timeout = spawn->timeout,
        .priority = spawn->priority,
        .flags = spawn->flags,
        .node_plus_one = spawn->node_plus_one,
        .reserved = spawn->reserved,
    };
    spec->accesses = (void *)take(&at, end, spawn->access_count, sizeof *spec->accesses);
    spec->after = (void *)take(&at, end, spawn->after_count, sizeof *spec->after);
    spec->args = take(&at, end, spawn->args_size, 1);
    return take_text(&at, end, spawn->label_size, &spec->label) &&
           take_text(&at, end, spawn->executor_size, &spec->executor);
}

static bool spawn(struct host *host, struct job *job, const struct lane_call *call,
                  const void *bytes, struct answer *answer)
{
    char *copy = malloc(call->size + 1);
    if (!copy || host_keep(host, job) < 0) {
        free(copy);
        phl_fail(&job->face, -ENOMEM, "cannot spawn a child: the daemon is out of memory");
        answer->result = -ENOMEM;
        return true;
    }
    phl_job_spec spec;
    phl_outcome child = {0};
    bool sound = read_spec(memcpy(copy, bytes, call->size), call->size, &spec);
    if (sound)
        answer->result = api_table.spawn(&job->face, &spec, call->first ? &child : NULL);
    answer->handle = child.bits;
    free(copy);
    return sound;
}

static void make_promise(struct host *host, struct job *job, struct answer *answer)
{
    phl_promise *promise; /* the event loop may free it at any time */
    uint64_t handle = 0;
    int error = host_keep(host, job);
    if (!error)
        error = promise_new(&host->promises, job, &promise, &handle);
    answer->result = error;
    answer->handle = handle;
    answer->promise = error ? 0 : family_find_member(job, handle)->id;
}

static bool serve_with_bytes(phl_job *face, const struct lane_call *call, const void *bytes)
{
    char copy[LIMIT_MESSAGE + 1];
    if (call->size > LIMIT_MESSAGE)
        return false;
    *(char *)mempcpy(copy, bytes, call->size) = '\0';
    if (call->kind == CALL_FAIL)
        phl_fail(face, (int)call->first, "%s", copy);
    else if (call->kind == CALL_LOG)
        phl_log(face, "%s", copy);
    else if (call->first == call->size || call->first > PHL_RESULT_MAX)
        api_table.result(face, copy, call->first);
    else
        return false;
    return true;
}

static void serve_buffer(struct job *job, const struct lane_call *call, struct answer *answer)
{
    phl_job *face = &job->face;
    if (call->kind == CALL_RESIZE)
        answer->result = api_table.resize(face, call->first, call->second);
    else if (call->kind == CALL_RELEASE)
        answer->result = api_table.release(face, call->first);
    else if (call->kind == CALL_TAKE)
        answer->result = api_table.take(face, call->first, call->second);
    answer->view = view_of_buffer(job, call->first);
}

static void peek_message(phl_job *face, phl_outcome handle, struct answer *answer)
{
    const char *message = api_table.peek_message(face, handle);
    answer->result = message != NULL;
    (void)snprintf(answer->bytes, sizeof answer->bytes, "%s", message ? message : "");
}

bool call_serve_fenced(struct host *host, struct job *job, const struct lane_call *call,
                       const void *bytes, struct answer *answer)
{
    phl_job *face = &job->face;
    phl_outcome handle = {call->first};
    switch (call->kind) {
    case CALL_RESULT:
    case CALL_FAIL:
    case CALL_LOG:
        return serve_with_bytes(face, call, bytes);
    case CALL_SPAWN:
        return spawn(host, job, call, bytes, answer);
    case CALL_TOUCH:
        api_table.data(face, call->first);
        break;
    case CALL_AWAIT:
        api_table.await(face, handle);
        break;
    case CALL_AWAIT_BUFFER:
        api_table.await_buffer(face, call->first);
        break;
    case CALL_JOIN:
        api_table.join(face);
        break;
    case CALL_PROGRESS:
        api_table.progress(face, call->first, call->second);
        break;
    case CALL_PAUSE:
        break;
    case CALL_CANCELED:
        answer->result = outcome_state_told(&job->outcome) != PHL_PENDING;
        break;
    case CALL_VIEW:
    case CALL_RESIZE:
    case CALL_RELEASE:
    case CALL_TAKE:
        serve_buffer(job, call, answer);
        break;
    case CALL_CREATE:
        answer->result = api_table.create(face);
        break;
    case CALL_DEPENDENCY:
        answer->handle = api_table.dependency(face, call->first).bits;
        break;
    case CALL_PEEK:
        answer->result = api_table.peek(face, handle);
        break;
    case CALL_PEEK_RESULT:
        answer->result = api_table.peek_result(face, handle, answer->bytes, call->second);
        break;
    case CALL_PEEK_MESSAGE:
        peek_message(face, handle, answer);
        break;
    case CALL_CANCEL:
        answer->result = api_table.cancel(face, handle);
        break;
    case CALL_DROP:
        answer->result = api_table.drop(face, handle);
        break;
    case CALL_PROMISE_NEW:
        make_promise(host, job, answer);
        break;
    case CALL_TIMER_NEW:
        answer->result = api_table.timer_new(face, (int64_t)call->first, &handle);
        answer->handle = handle.bits;
        break;
    case CALL_WORKER_COUNT:
        answer->result = api_table.worker_count(face);
        break;
    default:
        return false;
    }
    return true;
}
