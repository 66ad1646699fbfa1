#include "daemon/server/requests/call.h"

#include "daemon/inspect/search.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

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
    return error_new(-E2BIG, "%" PRIu64 " is past %s", amount, limit_describe(limit, most));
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

struct error *call_needs_privilege(struct call *call, const char *action)
{
    if (call_is_privileged(call))
        return NULL;
    return error_new(-EPERM, "only root and the daemon's own user may %s", action);
}

bool call_may_see(const struct call *call, uint32_t uid)
{
    return uid == call->session->owner.user->uid || call_is_privileged(call);
}

bool call_find_id(struct call *call, phl_id id)
{
    struct outcome *outcome = search_find(id);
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

void call_reply_view(struct call *call, const uint64_t view[4])
{
    call->reply.view = &call->view;
    phlwire__view__init(&call->view);
    call->view.offset = view[0];
    call->view.size = view[1];
    call->view.rows = view[2];
    call->view.stride = view[3];
}

bool call_keep_report(struct call *call, Phlwire__HostReport *report)
{
    struct kept_report *kept = call_alloc(call, sizeof *kept);
    if (!kept) {
        frame_message_free(&report->base);
        return false;
    }
    *kept = (struct kept_report){call->reports, report};
    call->reports = kept;
    return true;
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

static void send_answer(struct call *call)
{
    if (call->arena.is_out_of_memory) {
        call->reply = (Phlwire__Reply)PHLWIRE__REPLY__INIT;
        error_replace(&call->error, error_no_memory());
    }
    if (call->session && !call->answered_later)
        send_reply(call, call->serial, call->error);
    call->answered_later = true;
}

void call_finish(struct call *call)
{
    if (call->session && call->then)
        error_replace(&call->error, call->then(call));
    send_answer(call);
    for (size_t i = 0; i < call->plugin_count; i++)
        module_unref(&call->plugins[i]->module, 1);
    free(call->plugins);
    for (const struct kept_report *kept = call->reports; kept; kept = kept->next)
        frame_message_free((ProtobufCMessage *)kept->report);
    message_arena_clear(&call->arena);
    error_unref(call->error);
    error_unref(call->shown);
    outcome_unref(call->outcome);
    defer_run();
    if (call->own_fd >= 0)
        close(call->own_fd);
    free(call);
}

static void finish_and_resume(struct deferred_reply *deferred)
{
    struct call *call = container_of(deferred, struct call, deferred);
    struct session *session = call->session;
    call_finish(call);
    if (session)
        session_resume(session);
}

struct error *call_keep_error(struct call *call)
{
    return error_ref(call->error);
}

static void answer_on_thread(struct deferred_reply *deferred)
{
    struct call *call = container_of(deferred, struct call, deferred);
    error_replace(&call->error, call->on_thread(call));
    send_answer(call);
    message_arena_clear(&call->arena);
}

void call_finish_on_thread(struct call *call)
{
    session_pause(call->session, &call->deferred);
    session_offload(call->session, answer_on_thread, finish_and_resume);
}

void call_complete_one(struct call *call)
{
    assert(call->pending > 0);
    if (--call->pending > 0)
        return;
    if (call->session && call->then)
        session_await_lock(call->session, finish_and_resume);
    else
        finish_and_resume(&call->deferred);
}

static void unloaded(struct workqueue_item *item)
{
    call_complete_one(container_of(item, struct call, unloading));
}

void call_await_unloads(struct call *call)
{
    call->pending++;
    call->unloading = (struct workqueue_item){.done = unloaded};
    workqueue_add(&call->session->server->loader, &call->unloading);
}

static void abandon(struct deferred_reply *deferred)
{
    container_of(deferred, struct call, deferred)->session = NULL;
}

struct call *call_new(struct session *session, const Phlwire__Request *request)
{
    struct call *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    *call = (struct call){
        .session = session,
        .handles = &session->handles,
        .request = request,
        .reply = PHLWIRE__REPLY__INIT,
        .deferred.abandon = abandon,
        .serial = request->serial,
        .own_fd = -1,
    };
    return call;
}
