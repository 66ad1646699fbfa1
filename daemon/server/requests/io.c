/* Requests about files and timers. Transfers are submitted like other jobs: see admit/admit.c. */
#include "daemon/io/event/wait.h"
#include "daemon/server/requests/route.h"
#include "daemon/server/support/log.h"

#include <phalanstery/io.h>

#include <stdlib.h>

/* A request to take over a client's descriptor. It outlasts its call. */
struct opening {
    struct deferred_reply deferred;
    struct file_opening base;
    struct file *file;
    struct session *session;
    uint64_t serial, handle;
    struct error *error;
};

static void put_file(struct deferred_reply *deferred)
{
    struct opening *opening = container_of(deferred, struct opening, deferred);
    struct session *session = opening->session;
    struct file *file = opening->file;
    struct error *error = opening->error;
    session_lock(session);
    handles_begin_request(&session->handles);
    if (file)
        error = handles_reserve(&session->handles, opening->handle);
    if (error)
        file_unref(file);
    else
        handles_put_file(&session->handles, opening->handle, file);
    session_unlock(session);
    call_answer_late(session, opening->serial, error);
    error_unref(error);
    session_resume(session);
    free(opening);
}

static void opened(struct file_opening *base, struct file *file, struct error *error)
{
    struct opening *opening = container_of(base, struct opening, base);
    opening->file = file;
    opening->error = error;
    session_await_lock(opening->session, put_file);
}

static void abandon_opening(struct deferred_reply *deferred)
{
    struct opening *opening = container_of(deferred, struct opening, deferred);
    file_abandon(opening->file);
    free(opening);
}

static void log_loss(const struct file *file, const char *path, int code)
{
    log_warning("cannot close %s for process %d of user %u, so writes may be lost: %s", path,
                file->client, file->uid, errno_text(code));
}

static struct error *serve_file_from(struct call *call)
{
    struct session *session = call->session;
    int fd = frame_take_fd(&session->reader);
    if (fd == -EMFILE)
        return error_new(-EMFILE, "the daemon is out of descriptors");
    if (fd < 0)
        return error_new(-EBADF, "the file's descriptor did not arrive");
    struct opening *opening = malloc(sizeof *opening);
    if (!opening) {
        session_discard_fd(session, fd);
        return error_no_memory();
    }
    *opening = (struct opening){
        .deferred.abandon = abandon_opening,
        .base = {opened, log_loss},
        .session = session,
        .serial = call->request->serial,
        .handle = call->request->file_from->handle,
    };
    struct error *error = NULL;
    opening->file = file_open(&session->server->io, &session->owner, &session->account->files, fd,
                              call_is_privileged(call), &opening->base, &error);
    if (!opening->file) {
        free(opening);
        return error;
    }
    session_pause(session, &opening->deferred);
    call->answered_later = true;
    return NULL;
}

static struct error *serve_timer(struct call *call)
{
    struct session *session = call->session;
    const Phlwire__Timer *timer = call->request->timer;
    struct error *error = handles_reserve(call->handles, timer->outcome);
    if (error)
        return error;
    return call_put_outcome(
        call, timer->outcome, HANDLE_OUTCOME,
        wait_for_time(&session->server->io, timer->delay, future_spec_of(&session->owner)));
}

static struct error *serve_ready(struct call *call)
{
    const Phlwire__Ready *ready = call->request->ready;
    struct file *file = handles_file(call->handles, ready->file);
    if (!file)
        return call_stale("file");
    if (ready->events == 0 || ready->events > (PHL_READABLE | PHL_WRITABLE))
        return error_new(-EINVAL, "the events %#x are not readable, writable or both",
                         ready->events);
    if (atomic_load(&file->waits) >= FILE_WAITS_MOST)
        return error_new(-ENOBUFS, "the file has %d pending waits, which is the limit",
                         FILE_WAITS_MOST);
    struct error *error = file_check_open_for(file, ready->events);
    if (!error)
        error = handles_reserve(call->handles, ready->outcome);
    if (error)
        return error;
    return call_put_outcome(
        call, ready->outcome, HANDLE_OUTCOME,
        wait_for_file(file, ready->events, future_spec_of(&call->session->owner)));
}

const struct route io_routes[] = {
    ROUTE(TIMER, serve_timer, ROUTE_LOCKED | ROUTE_ANY_THREAD),
    ROUTE(FILE_FROM, serve_file_from, 0),
    ROUTE(READY, serve_ready, ROUTE_LOCKED),
    {0},
};
