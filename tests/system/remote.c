#include "tests/system/remote.h"

#include "proto/address.h"
#include "tests/system/plugins/puppet.h"

#include <poll.h>
#include <unistd.h>

struct remote {
    phl_job job;
    phl_outcome outcome;
    int listener;
    int socket; /* -1 until the first step */
    bool active;
    struct call answer; /* the latest */
};

struct remote_promise {
    phl_promise promise;
    phl_promise *real;
};

static struct remote *remote_of(phl_job *job)
{
    return (struct remote *)job;
}

/* Returns what the kernel has begun, or 0 if it has hung up. */
static int await_beginning(struct remote *remote)
{
    if (remote->socket < 0)
        remote->socket = accept4(remote->listener, NULL, NULL, SOCK_CLOEXEC);
    ssize_t size = recv(remote->socket, &remote->answer, sizeof remote->answer, 0);
    assert_true(size >= 0);
    remote->active = size > 0;
    return size > 0 ? (int)remote->answer.operation : 0;
}

phl_job *await_step(phl_job *job)
{
    if (!remote_of(job)->active)
        assert_int_equal(await_beginning(remote_of(job)), BEGIN_STEP);
    return job;
}

void await_cleanup(phl_job *job)
{
    assert_int_equal(await_beginning(remote_of(job)), BEGIN_CLEANUP);
}

bool ends_without_step(phl_job *job)
{
    return await_beginning(remote_of(job)) == 0;
}

bool is_active(phl_job *job)
{
    const struct remote *remote = remote_of(job);
    char byte;
    if (remote->socket < 0)
        return poll(&(struct pollfd){.fd = remote->listener, .events = POLLIN}, 1, 0) > 0;
    return remote->active || recv(remote->socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

static void tell(phl_job *job, const struct call *call)
{
    int fd = remote_of(await_step(job))->socket;
    assert_int_equal(send(fd, call, sizeof *call, MSG_NOSIGNAL), sizeof *call);
}

static const struct call *ask(phl_job *job, const struct call *call)
{
    struct remote *remote = remote_of(job);
    tell(job, call);
    assert_int_equal(recv(remote->socket, &remote->answer, sizeof *call, 0), sizeof *call);
    return &remote->answer;
}

#define ASK(job, ...) ask(job, &(struct call){.operation = __VA_ARGS__})

static void fill(void *field, size_t room, const void *bytes, size_t size)
{
    assert_true(size < room);
    if (size)
        memcpy(field, bytes, size);
}

static const struct call *ask_with(phl_job *job, struct call call, const void *bytes, size_t size)
{
    call.second = size;
    fill(call.bytes, sizeof call.bytes, bytes, size);
    return ask(job, &call);
}

#define ASK_WITH(job, bytes, size, ...)                                                            \
    ask_with(job, (struct call){.operation = __VA_ARGS__}, bytes, size)

/* The table of calls */

#define FORWARD(type, name, parameters, ...)                                                       \
    static type forward_##name parameters                                                          \
    {                                                                                              \
        return (type)ASK(job, __VA_ARGS__)->result;                                                \
    }

FORWARD(phl_id, id, (phl_job * job), CALL_JOB_ID)
FORWARD(unsigned, worker, (phl_job * job), CALL_WORKER)
FORWARD(unsigned, worker_count, (phl_job * job), CALL_WORKER_COUNT)
FORWARD(int, canceled, (phl_job * job), CALL_CANCELED)
FORWARD(void, progress, (phl_job * job, uint64_t a, uint64_t b), CALL_PROGRESS, a, b)
FORWARD(size_t, buffer_count, (phl_job * job), CALL_BUFFER_COUNT)
FORWARD(void *, data, (phl_job * job, size_t a), CALL_DATA, a)
FORWARD(size_t, size, (phl_job * job, size_t a), CALL_SIZE, a)
FORWARD(size_t, rows, (phl_job * job, size_t a), CALL_ROWS, a)
FORWARD(size_t, stride, (phl_job * job, size_t a), CALL_STRIDE, a)
FORWARD(int, resize, (phl_job * job, size_t a, size_t b), CALL_RESIZE, a, b)
FORWARD(int, release, (phl_job * job, size_t a), CALL_RELEASE, a)
FORWARD(int, take, (phl_job * job, size_t a, size_t b), CALL_TAKE, a, b)
FORWARD(int, create, (phl_job * job), CALL_CREATE)
FORWARD(phl_step, await_buffer, (phl_job * job, size_t a), CALL_AWAIT_BUFFER, a)
FORWARD(phl_step, await, (phl_job * job, phl_outcome a), CALL_AWAIT, .outcome = a)
FORWARD(phl_step, join, (phl_job * job), CALL_JOIN)
FORWARD(int, peek, (phl_job * job, phl_outcome a), CALL_PEEK, .outcome = a)
FORWARD(int, cancel, (phl_job * job, phl_outcome a), CALL_CANCEL_CHILD, .outcome = a)
FORWARD(int, drop, (phl_job * job, phl_outcome a), CALL_DROP, .outcome = a)
FORWARD(int, poll_buffer, (phl_job * job, size_t a), CALL_POLL_BUFFER, a)
FORWARD(phl_step, fail_as, (phl_job * job, phl_outcome a), CALL_FAIL_AS, .outcome = a)
FORWARD(int, set_cleanup, (phl_job * job, phl_cleanup *a), CALL_SET_CLEANUP, a != NULL)
FORWARD(int, free_handle, (phl_job * job, phl_outcome a), CALL_FREE_HANDLE, .outcome = a)
FORWARD(int, poll_outcome, (phl_job * job, phl_outcome a), CALL_POLL_OUTCOME, .outcome = a)

static phl_value forward_held_range(phl_job *job, size_t buffer, size_t offset, size_t size)
{
    return (phl_value){ASK(job, CALL_HELD_RANGE, buffer, .range = {offset, size})->result};
}

static phl_step forward_await_any(phl_job *job, const phl_outcome *outcomes, size_t count)
{
    struct call call = {.operation = CALL_AWAIT_ANY, .first = count};
    fill(call.after, sizeof call.after, outcomes, count * sizeof *outcomes);
    return (phl_step)ask(job, &call)->result;
}

static phl_id forward_peek_origin(phl_job *job, phl_outcome outcome, const char **kernel)
{
    const struct call *answer = ASK(job, CALL_PEEK_ORIGIN, kernel != NULL, .outcome = outcome);
    if (kernel)
        *kernel = scratch_text(answer->bytes, strlen(answer->bytes));
    return answer->result;
}

static int forward_timer_new(phl_job *job, int64_t delay, phl_outcome *outcome)
{
    const struct call *answer = ASK(job, CALL_TIMER_NEW, .first = (uint64_t)delay);
    *outcome = answer->outcome;
    return (int)answer->result;
}

static phl_step forward_result(phl_job *job, const void *result, size_t size)
{
    return (phl_step)ASK_WITH(job, result, size, CALL_RETURN)->result;
}

static phl_step forward_text(phl_job *job, struct call call, const char *format, va_list values)
{
    vsnprintf(call.bytes, sizeof call.bytes, format, values);
    return (phl_step)ask(job, &call)->result;
}

static phl_step forward_fail(phl_job *job, int code, const char *format, va_list values)
{
    return forward_text(job, (struct call){.operation = CALL_FAIL, code}, format, values);
}

static void forward_log(phl_job *job, const char *format, va_list values)
{
    forward_text(job, (struct call){.operation = CALL_LOG}, format, values);
}

static phl_kernel forward_kernel(phl_job *job, const char *name)
{
    return (phl_kernel){ASK_WITH(job, name, strlen(name), CALL_KERNEL_NAMED)->result};
}

static int forward_spawn(phl_job *job, const phl_job_spec *spec, phl_outcome *outcome)
{
    struct call call = {.operation = CALL_SPAWN, .first = outcome != NULL, .spec = *spec};
    fill(call.accesses, sizeof call.accesses, spec->accesses,
         spec->access_count * sizeof(phl_access));
    fill(call.after, sizeof call.after, spec->after, spec->after_count * sizeof(phl_outcome));
    snprintf(call.label, sizeof call.label, "%s", spec->label ? spec->label : "");
    snprintf(call.executor, sizeof call.executor, "%s", spec->executor ? spec->executor : "");
    const struct call *answer = ask_with(job, call, spec->args, spec->args_size);
    if (outcome)
        *outcome = answer->outcome;
    return (int)answer->result;
}

static phl_outcome forward_dependency(phl_job *job, size_t index)
{
    return (phl_outcome){ASK(job, CALL_DEPENDENCY, index)->result};
}

static int forward_peek_result(phl_job *job, phl_outcome outcome, void *result, size_t size)
{
    const struct call *answer = ASK(job, CALL_PEEK_RESULT, .second = size, .outcome = outcome);
    memcpy(result, answer->bytes, size);
    return (int)answer->result;
}

static const char *forward_peek_message(phl_job *job, phl_outcome outcome)
{
    const struct call *answer = ASK(job, CALL_PEEK_MESSAGE, .outcome = outcome);
    return answer->result ? answer->bytes : NULL;
}

/* The promise's own job may be waiting or gone, so another puppet makes the call. */
static int forward_to_promise(phl_promise *promise, struct call call, const void *data, size_t size)
{
    phl_job *agent = PUPPET();
    call.promise = ((struct remote_promise *)promise)->real;
    int result = (int)ask_with(agent, call, data, size)->result;
    end_done(agent);
    return result;
}

static int forward_promise_canceled(phl_promise *promise)
{
    return forward_to_promise(promise, (struct call){.operation = CALL_PROMISE_CANCELED}, NULL, 0);
}

static int forward_promise_done(phl_promise *promise, const void *result, size_t size)
{
    return forward_to_promise(promise, (struct call){.operation = CALL_PROMISE_DONE}, result, size);
}

static int forward_promise_fail(phl_promise *promise, int code, const char *message)
{
    return forward_to_promise(promise, (struct call){.operation = CALL_PROMISE_FAIL, code}, message,
                              strlen(message));
}

static const struct phl_api api = {
    .size = sizeof api,
    .id = forward_id,
    .worker = forward_worker,
    .canceled = forward_canceled,
    .result = forward_result,
    .fail = forward_fail,
    .log = forward_log,
    .progress = forward_progress,
    .buffer_count = forward_buffer_count,
    .data = forward_data,
    .data_size = forward_size,
    .rows = forward_rows,
    .stride = forward_stride,
    .resize = forward_resize,
    .release = forward_release,
    .take = forward_take,
    .create = forward_create,
    .await_buffer = forward_await_buffer,
    .kernel = forward_kernel,
    .spawn = forward_spawn,
    .await = forward_await,
    .join = forward_join,
    .dependency = forward_dependency,
    .peek = forward_peek,
    .peek_result = forward_peek_result,
    .peek_message = forward_peek_message,
    .cancel = forward_cancel,
    .drop = forward_drop,
    .promise_canceled = forward_promise_canceled,
    .promise_done = forward_promise_done,
    .promise_fail = forward_promise_fail,
    .timer_new = forward_timer_new,
    .worker_count = forward_worker_count,
    .held_range = forward_held_range,
    .poll_buffer = forward_poll_buffer,
    .await_any = forward_await_any,
    .peek_origin = forward_peek_origin,
    .fail_as = forward_fail_as,
    .free_handle = forward_free_handle,
    .poll_outcome = forward_poll_outcome,
    .set_cleanup = forward_set_cleanup,
};

/* Puppets */

static void cut_loose(void *object)
{
    const struct remote *remote = object;
    close(remote->listener);
    if (remote->socket >= 0)
        close(remote->socket);
}

phl_job *new_puppet(void)
{
    static unsigned count;
    char name[32];
    snprintf(name, sizeof name, "puppet-%d-%u", (int)getpid(), count++);
    const char *path = scratch_path(name);

    struct sockaddr_un address;
    struct remote *remote = scratch_memory(sizeof *remote);
    remote->job = (phl_job){.api = &api, .args = path, .args_size = strlen(path) + 1};
    remote->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    remote->socket = -1;
    at_test_end(cut_loose, remote);
    assert_ok(socket_address(&address, path));
    assert_ok(bind(remote->listener, (struct sockaddr *)&address, sizeof address));
    assert_ok(listen(remote->listener, 1));
    return &remote->job;
}

static phl_job_spec with_address(phl_job_spec spec, phl_job *job)
{
    spec.args = phl_args(job);
    spec.args_size = phl_args_size(job);
    return spec;
}

phl_job *submit_puppet(phl_job *job, const phl_job_spec *spec)
{
    const phl_job_spec addressed = with_address(*spec, job);
    remote_of(job)->outcome = submit(&addressed);
    return job;
}

phl_job *spawn_puppet(phl_job *parent, const phl_job_spec *spec)
{
    phl_job *job = new_puppet();
    const phl_job_spec addressed = with_address(*spec, job);
    remote_of(job)->outcome = spawn(parent, &addressed);
    return job;
}

phl_outcome spawn(phl_job *parent, const phl_job_spec *spec)
{
    phl_outcome outcome;
    assert_ok(phl_spawn(parent, spec, &outcome));
    return outcome;
}

phl_outcome outcome_of(phl_job *job)
{
    return remote_of(job)->outcome;
}

pid_t process_of(phl_job *job)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    int fd = remote_of(await_step(job))->socket;
    assert_ok(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size));
    return peer.pid;
}

void end_step(phl_job *job, phl_step step)
{
    tell(job, &(struct call){.operation = END_STEP, step});
    remote_of(job)->active = false;
}

void end_done(phl_job *job)
{
    end_step(job, PHL_DONE);
}

void end_failed(phl_job *job)
{
    end_step(job, phl_fail(job, EDOM, ON_PURPOSE));
}

void park(phl_job *job, phl_step step)
{
    phl_id id = phl_job_id(job);
    assert_int_equal(step, PHL_WAIT);
    end_step(job, step);
    await_condition(info_by_id(id)->phase == PHL_WAITING);
}

const char *seen_by(phl_job *job, size_t buffer)
{
    const struct call *answer = ASK(job, CALL_LOOK, buffer);
    return answer->result ? NO_DATA : scratch_text(answer->bytes, strlen(answer->bytes));
}

int await_result(phl_job *parent, phl_outcome child)
{
    char result[PHL_RESULT_MAX];
    end_step(parent, phl_await(parent, child));
    return phl_peek_result(parent, child, result, sizeof result);
}

void scribble(phl_job *job, size_t buffer, const char *text)
{
    assert_ok((int)ASK_WITH(job, text, strlen(text), CALL_SCRIBBLE, buffer)->result);
}

int lend_ranges(phl_job *job, uint32_t mode, phl_range first, size_t growth, size_t count)
{
    return (int)ASK(job, CALL_LEND_RANGES, count, growth, .range = first, .accesses[0].mode = mode)
        ->result;
}

phl_promise *new_promise(phl_job *job, phl_outcome *outcome)
{
    const struct call *answer = ASK(job, CALL_PROMISE_NEW);
    struct remote_promise *promise = scratch_memory(sizeof *promise);
    assert_ok((int)answer->result);
    *promise = (struct remote_promise){{&api}, answer->promise};
    *outcome = answer->outcome;
    return &promise->promise;
}
