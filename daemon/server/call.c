#include "daemon/server/call.h"

#include "daemon/core/registry.h"
#include "daemon/server/inquiry.h"
#include "daemon/server/ring.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LOCKED(body, handler) [PHLWIRE__REQUEST__BODY_##body] = {handler, true}
#define UNLOCKED(body, handler) [PHLWIRE__REQUEST__BODY_##body] = {handler, false}

/* Those that may take long take the domain's lock themselves, so that workers go on admitting. */
static const struct route {
    call_handler *handler;
    bool locked;
} routes[] = {
    UNLOCKED(HELLO, call_hello),
    UNLOCKED(FLUSH, call_flush),
    UNLOCKED(DOORBELL, call_doorbell),
    UNLOCKED(AWAIT, call_await),
    UNLOCKED(TAKE_ERROR, call_take_error),
    LOCKED(RELEASE, call_release),
    LOCKED(SUBMIT, call_submit),
    LOCKED(ACQUIRE, call_acquire),
    LOCKED(VIGIL, call_vigil),
    UNLOCKED(PLUGIN_LOAD, call_plugin_load),
    UNLOCKED(PLUGIN_UNLOAD, call_plugin_unload),
    LOCKED(KERNEL_FIND, call_kernel_find),
    UNLOCKED(CANCEL, call_cancel),
    LOCKED(EXTERNAL_NEW, call_external_new),
    LOCKED(COMPLETE, call_complete),
    LOCKED(COMBINE, call_combine),
    LOCKED(OUTCOME_ID, call_outcome_id),
    LOCKED(OUTCOME_OPEN, call_outcome_open),
    LOCKED(OUTCOME_STATE, call_outcome_state),
    UNLOCKED(FORGET, call_forget),
    LOCKED(SEEN, call_seen),
    UNLOCKED(VALUE_NEW, call_value_new),
    LOCKED(VALUE_OPEN, call_value_open),
    LOCKED(VALUE_UNLINK, call_value_unlink),
    LOCKED(VALUE_COPY, call_value_copy),
    LOCKED(VALUE_ASSIGN, call_value_assign),
    LOCKED(VALUE_ALIAS, call_value_alias),
    LOCKED(VALUE_PARTITION, call_value_partition),
    LOCKED(VALUE_MERGE, call_value_merge),
    LOCKED(PUBLISH, call_publish),
    LOCKED(WATCH, call_watch),
    UNLOCKED(BUFFER_RESIZE, call_buffer_resize),
    UNLOCKED(BUFFER_READ, call_buffer_read),
    UNLOCKED(BUFFER_WRITE, call_buffer_write),
    LOCKED(TIMER, call_timer),
    UNLOCKED(FILE_FROM, call_file_from),
    LOCKED(READY, call_ready),
    UNLOCKED(STATUS, call_status),
    UNLOCKED(LIMITS, call_limits),
    UNLOCKED(JOB_INFO, call_job_info),
    UNLOCKED(JOBS_LIST, call_jobs_list),
    UNLOCKED(WORKERS, call_workers),
    UNLOCKED(SESSIONS, call_sessions),
    UNLOCKED(PLUGINS, call_plugins),
    UNLOCKED(KERNELS, call_kernels),
    LOCKED(VALUE_INFO, call_value_info),
    LOCKED(VALUES_LIST, call_values_list),
    UNLOCKED(EXECUTORS, call_executors),
    UNLOCKED(EXECUTOR_CREATE, call_executor_create),
    UNLOCKED(EXECUTOR_DESTROY, call_executor_destroy),
    UNLOCKED(PAUSE, call_pause),
    UNLOCKED(RESUME, call_resume),
    UNLOCKED(TRACE_START, call_trace_start),
    UNLOCKED(TRACE_READ, call_trace_read),
    UNLOCKED(TRACE_STOP, call_trace_stop),
};

int call_fail(struct call *call, int code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    (void)vsnprintf(call->message, sizeof call->message, format, values);
    va_end(values);
    return code;
}

int call_check(struct call *call, struct refusal refusal)
{
    return refusal.code ? call_fail(call, refusal.code, "%s", refusal.why) : 0;
}

int call_put_outcome(struct call *call, uint64_t bits, enum handle_kind kind,
                     struct outcome *outcome)
{
    if (!outcome)
        return call_check(call, shortage());
    handles_put_outcome(call->handles, bits, kind, outcome);
    return 0;
}

int call_within(struct call *call, uint64_t amount, enum limit limit)
{
    uint64_t most = limit_of(limit);
    if (amount <= most)
        return 0;
    return call_fail(call, -E2BIG, "%" PRIu64 " is past %s", amount, limit_words(limit, most));
}

int call_stale(struct call *call, const char *what)
{
    return call_fail(call, -ESTALE, "the handle of the %s is stale", what);
}

int call_text(struct call *call, ProtobufCBinaryData bytes, const char *what,
              char text[PHL_NAME_MAX + 1])
{
    text[0] = '\0';
    if (bytes.len > PHL_NAME_MAX)
        return call_fail(call, -E2BIG, "the %s has %zu bytes, and the limit is %d", what, bytes.len,
                         PHL_NAME_MAX);
    if (bytes.len > 0)
        *(char *)mempcpy(text, bytes.data, bytes.len) = '\0';
    if (strlen(text) != bytes.len)
        return call_fail(call, -EINVAL, "the %s contains a zero byte", what);
    return 0;
}

int call_name(struct call *call, ProtobufCBinaryData bytes, const char *what,
              char text[PHL_NAME_MAX + 1])
{
    int error = call_text(call, bytes, what, text);
    return error || bytes.len > 0 ? error : call_fail(call, -EINVAL, "the %s is empty", what);
}

bool call_is_privileged(const struct call *call)
{
    uint32_t uid = call->session->owner.domain->uid;
    return uid == 0 || uid == geteuid();
}

int call_needs_privilege(struct call *call, const char *deed)
{
    if (call_is_privileged(call))
        return 0;
    return call_fail(call, -EPERM, "only root and the daemon's own user may %s", deed);
}

bool call_may_see(const struct call *call, uint32_t uid)
{
    return uid == call->session->owner.domain->uid || call_is_privileged(call);
}

struct outcome *call_find_id(struct call *call, phl_id id)
{
    struct outcome *outcome = registry_find(id);
    if (outcome && call_may_see(call, outcome->uid))
        return outcome;
    outcome_unref(outcome);
    call_fail(call, -ENOENT, "there is no job or outcome with the id %016" PRIx64, id);
    return NULL;
}

static int route(struct call *call)
{
    struct session *session = call->session;
    size_t body = call->request->body_case;
    if (body >= sizeof routes / sizeof *routes || !routes[body].handler)
        return call_fail(call, -ENOSYS, "this daemon does not know that request");
    if (!routes[body].locked) {
        int error = routes[body].handler(call);
        defer_run();
        return error;
    }
    session_lock(session);
    handles_begin_request(call->handles);
    uint64_t submitted = atomic_load_explicit(&session->owner.submitted, memory_order_relaxed);
    int error = routes[body].handler(call);
    if (body != PHLWIRE__REQUEST__BODY_SUBMIT)
        call->reply.new_jobs = (uint32_t)(atomic_load(&session->owner.submitted) - submitted);
    session_unlock(session);
    return error;
}

static void send_reply(struct call *call, uint64_t serial, int code, const char *message)
{
    Phlwire__Error error = PHLWIRE__ERROR__INIT;
    Phlwire__Reply reply = call->reply;
    if (code) {
        error.code = code;
        error.message = wire_text(message);
        reply.error = &error;
    }
    reply.serial = serial;
    reply.finished = atomic_load(&call->session->owner.finished);
    if (serial || code || call->fd_count > 0)
        channel_reply(&call->session->channel, &reply, call->fds, call->fd_count);
}

void call_answer_late(struct session *session, uint64_t serial, int code, const char *message)
{
    send_reply(&(struct call){.session = session, .reply = PHLWIRE__REPLY__INIT}, serial, code,
               message);
}

static void finish(struct call *call)
{
    if (call->session && call->then)
        call->code = call->then(call);
    if (call->arena.is_starved) {
        call->reply = (Phlwire__Reply)PHLWIRE__REPLY__INIT;
        call->code = call_check(call, REFUSED_FOR_MEMORY);
    }
    if (call->session && !call->answered_later)
        send_reply(call, call->serial, call->code, call->message);
    inquiry_clear(call);
    arena_clear(&call->arena);
    fault_unref(call->fault);
    if (call->own_fd >= 0)
        close(call->own_fd);
    free(call);
}

void call_resume_and_finish(struct call *call)
{
    struct session *session = call->session;
    finish(call);
    if (session)
        session_resume(session);
}

static void abandon(struct errand *errand)
{
    container_of(errand, struct call, errand)->session = NULL;
}

void call_serve(struct session *session, const Phlwire__Request *request)
{
    if (!session->greeted && request->body_case != PHLWIRE__REQUEST__BODY_HELLO) {
        channel_fail(&session->channel, -EPROTO, "the first request must be a Hello");
        return;
    }
    ring_admit_until(session, request->ring_position);
    if (channel_is_silent(&session->channel))
        return;

    struct call *call = malloc(sizeof *call);
    if (!call) {
        channel_fail(&session->channel, -ENOMEM, "the daemon is out of memory");
        return;
    }
    *call = (struct call){
        .session = session,
        .handles = &session->handles,
        .request = request,
        .reply = PHLWIRE__REPLY__INIT,
        .errand.abandon = abandon,
        .serial = request->serial,
        .own_fd = -1,
    };
    call->code = route(call);
    call->request = NULL;
    if (call->questions > 0)
        session_pause(session, &call->errand);
    else
        finish(call);
}
