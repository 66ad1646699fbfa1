#include "daemon/server/call.h"

#include "daemon/inspect/search.h"
#include "daemon/server/admit.h"
#include "daemon/server/inquiry.h"
#include "daemon/server/offloading.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LOCKED = 1 << 0,     /* its handler runs under the user's lock */
    TAKES_LOCK = 1 << 1, /* or takes that itself, so that workers go on admitting */
    ANY_THREAD = 1 << 2, /* its handler uses nothing of the event loop's */
    ANY_USER = 1 << 3,   /* it may reach the outcomes of another user */
    UNLOADS = 1 << 4,    /* its reply waits for the trusted plugins that it lets go of */
};

#define ROUTE(body, ...) [PHLWIRE__REQUEST__BODY_##body] = {.handler = __VA_ARGS__}

static const struct route {
    call_handler *handler;
    unsigned flags;
    call_handler *first; /* or NULL: a part for any thread, which comes before the handler */
} routes[] = {
    ROUTE(HELLO, call_hello, 0),
    ROUTE(FLUSH, call_flush, 0),
    ROUTE(DOORBELL, call_doorbell, 0),
    ROUTE(AWAIT, call_await, 0),
    ROUTE(TAKE_ERROR, call_take_error, ANY_THREAD),
    ROUTE(RELEASE, call_release, LOCKED | ANY_THREAD | UNLOADS),
    ROUTE(SUBMIT, call_submit, LOCKED | ANY_THREAD),
    ROUTE(ACQUIRE, call_acquire, LOCKED | ANY_THREAD),
    ROUTE(VIGIL, call_vigil, LOCKED),
    ROUTE(PLUGIN_LOAD, call_plugin_load, 0),
    ROUTE(PLUGIN_UNLOAD, call_plugin_unload, UNLOADS),
    ROUTE(KERNEL_FIND, call_kernel_find, LOCKED),
    ROUTE(CANCEL, call_cancel, ANY_USER, call_cancel_first),
    ROUTE(EXTERNAL_NEW, call_external_new, LOCKED | ANY_THREAD),
    ROUTE(COMPLETE, call_complete, LOCKED | ANY_THREAD),
    ROUTE(COMBINE, call_combine, LOCKED | ANY_THREAD),
    ROUTE(OUTCOME_ID, call_outcome_id, LOCKED | ANY_THREAD),
    ROUTE(OUTCOME_OPEN, call_outcome_open, LOCKED | ANY_USER, call_outcome_open_first),
    ROUTE(OUTCOME_STATE, call_outcome_state, LOCKED | ANY_THREAD),
    ROUTE(FORGET, call_forget, ANY_THREAD | ANY_USER),
    ROUTE(SEEN, call_seen, LOCKED | ANY_THREAD),
    ROUTE(VALUE_NEW, call_value_new, TAKES_LOCK),
    ROUTE(VALUE_OPEN, call_value_open, LOCKED | ANY_THREAD),
    ROUTE(VALUE_UNLINK, call_value_unlink, LOCKED | ANY_THREAD),
    ROUTE(VALUE_COPY, call_value_copy, LOCKED | ANY_THREAD),
    ROUTE(VALUE_ASSIGN, call_value_assign, LOCKED | ANY_THREAD),
    ROUTE(VALUE_ALIAS, call_value_alias, LOCKED | ANY_THREAD),
    ROUTE(VALUE_PARTITION, call_value_partition, LOCKED | ANY_THREAD),
    ROUTE(VALUE_MERGE, call_value_merge, LOCKED | ANY_THREAD),
    ROUTE(PUBLISH, call_publish, LOCKED | ANY_THREAD),
    ROUTE(WATCH, call_watch, LOCKED | ANY_THREAD),
    ROUTE(BUFFER_RESIZE, call_buffer_resize, TAKES_LOCK),
    ROUTE(BUFFER_READ, call_buffer_read, ANY_THREAD),
    ROUTE(BUFFER_WRITE, call_buffer_write, ANY_THREAD),
    ROUTE(TIMER, call_timer, LOCKED | ANY_THREAD),
    ROUTE(FILE_FROM, call_file_from, 0),
    ROUTE(READY, call_ready, LOCKED),
    ROUTE(STATUS, call_status, 0),
    ROUTE(LIMITS, call_limits, TAKES_LOCK),
    ROUTE(JOB_INFO, call_job_info, ANY_USER, call_job_info_first),
    ROUTE(JOBS_LIST, call_jobs_list, 0),
    ROUTE(WORKERS, call_workers, 0),
    ROUTE(SESSIONS, call_sessions, 0),
    ROUTE(PLUGINS, call_plugins, 0),
    ROUTE(KERNELS, call_kernels, 0),
    ROUTE(VALUE_INFO, call_value_info, LOCKED | ANY_THREAD),
    ROUTE(VALUES_LIST, call_values_list, LOCKED | ANY_THREAD),
    ROUTE(EXECUTORS, call_executors, 0),
    ROUTE(EXECUTOR_CREATE, call_executor_create, 0),
    ROUTE(EXECUTOR_DESTROY, call_executor_destroy, 0),
    ROUTE(PAUSE, call_pause, 0),
    ROUTE(RESUME, call_resume, ANY_USER, call_resume_first),
    ROUTE(TRACE_START, call_trace_start, 0),
    ROUTE(TRACE_READ, call_trace_read, 0),
    ROUTE(TRACE_STOP, call_trace_stop, 0),
};

struct error *call_put_outcome(struct call *call, uint64_t bits, enum handle_kind kind,
                               struct outcome *outcome)
{
    if (!outcome)
        return error_no_memory();
    handles_put_outcome(call->handles, bits, kind, outcome);
    return NULL;
}

struct error *call_within(uint64_t amount, enum limit limit)
{
    uint64_t most = limit_of(limit);
    if (amount <= most)
        return NULL;
    return error_new(-E2BIG, "%" PRIu64 " is past %s", amount, limit_words(limit, most));
}

struct error *call_stale(const char *what)
{
    return error_new(-ESTALE, "the handle of the %s is stale", what);
}

struct error *call_text(ProtobufCBinaryData bytes, const char *what, char text[PHL_NAME_MAX + 1])
{
    text[0] = '\0';
    if (bytes.len > PHL_NAME_MAX)
        return error_new(-E2BIG, "the %s has %zu bytes, and the limit is %d", what, bytes.len,
                         PHL_NAME_MAX);
    if (bytes.len > 0)
        *(char *)mempcpy(text, bytes.data, bytes.len) = '\0';
    if (strlen(text) != bytes.len)
        return error_new(-EINVAL, "the %s contains a zero byte", what);
    return NULL;
}

struct error *call_name(ProtobufCBinaryData bytes, const char *what, char text[PHL_NAME_MAX + 1])
{
    struct error *error = call_text(bytes, what, text);
    return error || bytes.len > 0 ? error : error_new(-EINVAL, "the %s is empty", what);
}

bool call_is_privileged(const struct call *call)
{
    uint32_t uid = call->session->owner.user->uid;
    return uid == 0 || uid == geteuid();
}

struct error *call_needs_privilege(struct call *call, const char *deed)
{
    if (call_is_privileged(call))
        return NULL;
    return error_new(-EPERM, "only root and the daemon's own user may %s", deed);
}

bool call_may_see(const struct call *call, uint32_t uid)
{
    return uid == call->session->owner.user->uid || call_is_privileged(call);
}

bool call_find_id(struct call *call, phl_id id)
{
    struct outcome *outcome = registry_find(id);
    if (outcome && call_may_see(call, outcome->uid)) {
        call->outcome = outcome;
        return true;
    }
    outcome_unref(outcome);
    return false;
}

struct error *call_no_such_id(phl_id id)
{
    return error_new(-ENOENT, "there is no job or outcome with the id %016" PRIx64, id);
}

static struct error *unknown(struct call *call)
{
    (void)call;
    return error_new(-ENOSYS, "this daemon does not know that request");
}

static const struct route *route_of(const Phlwire__Request *request)
{
    static const struct route nowhere = {unknown, 0, NULL};
    size_t body = request->body_case;
    return body < sizeof routes / sizeof *routes && routes[body].handler ? &routes[body] : &nowhere;
}

static struct error *handle(struct call *call, const struct route *route)
{
    struct session *session = call->session;
    if (!(route->flags & LOCKED)) {
        struct error *error = route->handler(call);
        defer_run();
        return error;
    }
    session_lock(session);
    handles_begin_request(call->handles);
    uint64_t submitted = atomic_load_explicit(&session->owner.submitted, memory_order_relaxed);
    struct error *error = route->handler(call);
    if (call->request->body_case != PHLWIRE__REQUEST__BODY_SUBMIT)
        call->reply.new_jobs = (uint32_t)(atomic_load(&session->owner.submitted) - submitted);
    if (call->reply.new_jobs > 0)
        admit_end_if_overrun(session);
    session_unlock(session);
    return error;
}

static void send_reply(struct call *call, uint64_t serial, const struct error *error)
{
    Phlwire__Error wire;
    Phlwire__Reply reply = call->reply;
    if (error) {
        wire_error(&wire, error);
        reply.error = &wire;
    }
    reply.serial = serial;
    reply.finished = atomic_load(&call->session->owner.finished);
    if (serial || error || call->fd_count > 0)
        channel_reply(&call->session->channel, &reply, call->fds, call->fd_count);
}

void call_answer_late(struct session *session, uint64_t serial, const struct error *error)
{
    send_reply(&(struct call){.session = session, .reply = PHLWIRE__REPLY__INIT}, serial, error);
}

static void answer(struct call *call)
{
    if (call->arena.is_starved) {
        call->reply = (Phlwire__Reply)PHLWIRE__REPLY__INIT;
        error_replace(&call->error, error_no_memory());
    }
    if (call->session && !call->answered_later)
        send_reply(call, call->serial, call->error);
    call->answered_later = true;
}

static void finish(struct call *call)
{
    if (call->session && call->then)
        error_replace(&call->error, call->then(call));
    answer(call);
    for (size_t i = 0; i < call->plugin_count; i++)
        module_unref(&call->plugins[i]->module, 1);
    free(call->plugins);
    inquiry_clear(call);
    arena_clear(&call->arena);
    error_unref(call->error);
    error_unref(call->shown);
    outcome_unref(call->outcome);
    defer_run();
    if (call->own_fd >= 0)
        close(call->own_fd);
    free(call);
}

static void finish_and_resume(struct errand *errand)
{
    struct call *call = container_of(errand, struct call, errand);
    struct session *session = call->session;
    finish(call);
    if (session)
        session_resume(session);
}

struct error *call_keep_error(struct call *call)
{
    return error_ref(call->error);
}

static void answer_on_thread(struct errand *errand)
{
    struct call *call = container_of(errand, struct call, errand);
    error_replace(&call->error, call->on_thread(call));
    answer(call);
    arena_clear(&call->arena);
}

void call_answered(struct call *call)
{
    if (--call->questions > 0)
        return;
    if (call->session && call->then)
        session_await_lock(call->session, finish_and_resume);
    else
        finish_and_resume(&call->errand);
}

static void unloaded(struct workqueue_item *item)
{
    call_answered(container_of(item, struct call, unloading));
}

void call_await_unloads(struct call *call)
{
    call->questions++;
    call->unloading = (struct workqueue_item){.done = unloaded};
    workqueue_add(&call->session->server->loader, &call->unloading);
}

static void abandon(struct errand *errand)
{
    container_of(errand, struct call, errand)->session = NULL;
}

bool call_needs_thread(struct session *session, const Phlwire__Request *request)
{
    unsigned flags = route_of(request)->flags;
    if (flags & ANY_USER)
        return any_user_is_large(session->server);
    return (flags & (LOCKED | TAKES_LOCK | ANY_THREAD)) && user_is_large(session->account);
}

struct call *call_begin(struct session *session, const Phlwire__Request *request)
{
    if (!session->greeted && request->body_case != PHLWIRE__REQUEST__BODY_HELLO) {
        channel_fail(&session->channel, -EPROTO, "the first request must be a Hello");
        return NULL;
    }
    struct call *call = malloc(sizeof *call);
    if (!call) {
        channel_fail(&session->channel, -ENOMEM, "the daemon is out of memory");
        return NULL;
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
    const struct route *route = route_of(request);
    if (route->first) {
        call->error = route->first(call);
        defer_run();
    }
    return call;
}

bool call_finish_early(struct call *call)
{
    const struct route *route = route_of(call->request);
    if (!(route->flags & ANY_THREAD))
        return false;
    error_replace(&call->error, handle(call, route));
    finish(call);
    return true;
}

void call_end(struct call *call)
{
    struct session *session = call->session;
    const struct route *route = route_of(call->request);
    uint64_t unloads = session->server->unloads;
    if (!call->error)
        call->error = handle(call, route);
    call->request = NULL;
    session->has_unloaded |= (route->flags & UNLOADS) && session->server->unloads != unloads;
    /* Binding a name may have left its watches to the user's thread, and they come first. */
    if ((route->flags & TAKES_LOCK) && workqueue_has_work(&session->account->thread) &&
        call->questions == 0)
        call->on_thread = call_keep_error;
    if (call->on_thread) {
        session_pause(session, &call->errand);
        session_offload(session, answer_on_thread, finish_and_resume);
        return;
    }
    if (session->has_unloaded && !session->errand && call->questions == 0)
        call_await_unloads(call);
    session->has_unloaded = false;
    if (call->questions > 0)
        session_pause(session, &call->errand);
    else
        finish(call);
}
