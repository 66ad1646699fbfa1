/* The kernel that does what a test tells it to. It keeps its worker for as long as a step lasts. */
#include "tests/system/plugins/puppet.h"

#include "proto/address.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int look(phl_job *job, struct call *call)
{
    const void *data = phl_data(job, call->first);
    size_t size = phl_size(job, call->first);
    if (!data || size >= sizeof call->bytes)
        return -ENODATA;
    memcpy(call->bytes, data, size);
    return 0;
}

static int scribble(phl_job *job, const struct call *call)
{
    void *data = phl_data(job, call->first);
    if (!data || phl_size(job, call->first) < call->second)
        return -ENODATA;
    memcpy(data, call->bytes, call->second);
    return 0;
}

static int spawn(phl_job *job, struct call *call)
{
    phl_job_spec spec = call->spec;
    spec.args = call->bytes;
    spec.accesses = call->accesses;
    spec.after = call->after;
    spec.label = spec.label ? call->label : NULL;
    spec.executor = spec.executor ? call->executor : NULL;
    return phl_spawn(job, &spec, call->first ? &call->outcome : NULL);
}

static int lend_ranges(phl_job *job, const struct call *call)
{
    phl_kernel nop = phl_kernel_named(job, "nop");
    int code = 0;
    for (size_t i = 0; i < call->first && !code; i++) {
        phl_value range =
            phl_held_range(job, 0, call->range.offset, call->range.size + i * call->second);
        code =
            phl_spawn(job, PHL_JOB(nop, PHL_ACCESS(phl_use(range, call->accesses[0].mode))), NULL);
    }
    return code;
}

static phl_id peek_origin(phl_job *job, struct call *call)
{
    const char *kernel;
    phl_id origin = phl_peek_origin(job, call->outcome, call->first ? &kernel : NULL);
    if (call->first)
        snprintf(call->bytes, sizeof call->bytes, "%s", kernel);
    return origin;
}

static bool peek_message(phl_job *job, struct call *call)
{
    const char *message = phl_peek_message(job, call->outcome);
    if (message)
        snprintf(call->bytes, sizeof call->bytes, "%s", message);
    return message != NULL;
}

static void *use_promise(void *context)
{
    struct call *call = context;
    if (call->operation == CALL_PROMISE_CANCELED)
        call->result = phl_promise_canceled(call->promise);
    else if (call->operation == CALL_PROMISE_DONE)
        call->result = phl_promise_done(call->promise, call->bytes, call->second);
    else
        call->result = phl_promise_fail(call->promise, (int)call->first, call->bytes);
    return NULL;
}

static uint64_t use_promise_elsewhere(struct call *call)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, use_promise, call) || pthread_join(thread, NULL))
        abort();
    return call->result;
}

static phl_step obey(phl_job *job, enum operation beginning);

static void obey_in_cleanup(phl_job *job)
{
    obey(job, BEGIN_CLEANUP);
}

static uint64_t perform(phl_job *job, struct call *call)
{
    switch (call->operation) {
    case CALL_LOOK:
        return look(job, call);
    case CALL_SCRIBBLE:
        return scribble(job, call);
    case CALL_LEND_RANGES:
        return lend_ranges(job, call);
    case CALL_JOB_ID:
        return phl_job_id(job);
    case CALL_WORKER_COUNT:
        return phl_worker_count(job);
    case CALL_WORKER:
        return phl_worker(job);
    case CALL_CANCELED:
        return phl_canceled(job);
    case CALL_RETURN:
        return phl_return(job, call->bytes, call->second);
    case CALL_FAIL:
        return phl_fail(job, (int)call->first, "%s", call->bytes);
    case CALL_LOG:
        phl_log(job, "%s", call->bytes);
        return 0;
    case CALL_PROGRESS:
        phl_progress(job, call->first, call->second);
        return 0;
    case CALL_BUFFER_COUNT:
        return phl_buffer_count(job);
    case CALL_DATA:
        return (uintptr_t)phl_data(job, call->first);
    case CALL_SIZE:
        return phl_size(job, call->first);
    case CALL_ROWS:
        return phl_rows(job, call->first);
    case CALL_STRIDE:
        return phl_stride(job, call->first);
    case CALL_RESIZE:
        return phl_resize(job, call->first, call->second);
    case CALL_RELEASE:
        return phl_release(job, call->first);
    case CALL_TAKE:
        return phl_take(job, call->first, call->second);
    case CALL_CREATE:
        return phl_create(job);
    case CALL_AWAIT_BUFFER:
        return phl_await_buffer(job, call->first);
    case CALL_POLL_BUFFER:
        return phl_poll_buffer(job, call->first);
    case CALL_KERNEL_NAMED:
        return phl_kernel_named(job, call->bytes).bits;
    case CALL_HELD_RANGE:
        return phl_held_range(job, call->first, call->range.offset, call->range.size).bits;
    case CALL_SPAWN:
        return spawn(job, call);
    case CALL_AWAIT:
        return phl_await(job, call->outcome);
    case CALL_AWAIT_ANY:
        return phl_await_any(job, call->after, call->first);
    case CALL_JOIN:
        return phl_join(job);
    case CALL_DEPENDENCY:
        return phl_dependency(job, call->first).bits;
    case CALL_PEEK:
        return phl_peek(job, call->outcome);
    case CALL_PEEK_RESULT:
        return phl_peek_result(job, call->outcome, call->bytes, call->second);
    case CALL_PEEK_MESSAGE:
        return peek_message(job, call);
    case CALL_PEEK_ORIGIN:
        return peek_origin(job, call);
    case CALL_FAIL_AS:
        return phl_fail_as(job, call->outcome);
    case CALL_CANCEL_CHILD:
        return phl_cancel_child(job, call->outcome);
    case CALL_DROP:
        return phl_drop(job, call->outcome);
    case CALL_SET_CLEANUP:
        return phl_set_cleanup(job, call->first ? obey_in_cleanup : NULL);
    case CALL_POLL_OUTCOME:
        return phl_poll_outcome(job, call->outcome);
    case CALL_FREE_HANDLE:
        return phl_free_handle(job, call->outcome);
    case CALL_TIMER_NEW:
        return phl_timer_new(job, (int64_t)call->first, &call->outcome);
    case CALL_PROMISE_NEW:
        return phl_promise_new(job, &call->promise, &call->outcome);
    default:
        return use_promise_elsewhere(call);
    }
}

/* Gives up when the test has gone, so that a failed test leaves no worker stuck. */
static phl_step obey(phl_job *job, enum operation beginning)
{
    const struct puppet_state *state = phl_state(job);
    struct call call = {.operation = beginning};
    while (send(state->socket, &call, sizeof call, MSG_NOSIGNAL) > 0 &&
           TEMP_FAILURE_RETRY(recv(state->socket, &call, sizeof call, 0)) > 0) {
        if (call.operation == END_STEP)
            return (phl_step)call.first;
        call.result = perform(job, &call);
    }
    return PHL_CANCELED;
}

phl_step puppet(phl_job *job)
{
    struct puppet_state *state = phl_state(job);
    if (!state->socket) {
        struct sockaddr_un address;
        state->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
        if (socket_address(&address, phl_args(job)) < 0 ||
            connect(state->socket, (struct sockaddr *)&address, sizeof address) < 0)
            return PHL_CANCELED;
    }
    return obey(job, BEGIN_STEP);
}

void puppet_hang_up(phl_job *job)
{
    const struct puppet_state *state = phl_state(job);
    if (!state->socket) {
        fputs("a cleanup hook ran for a job that never started\n", stderr);
        abort();
    }
    close(state->socket);
}

void puppet_clean_up(phl_job *job)
{
    obey_in_cleanup(job);
    puppet_hang_up(job);
}
