/* Requests about files and timers. Transfers are submitted like other jobs: see admit.c. */
#include "daemon/io/event/wait.h"
#include "daemon/server/call.h"
#include "daemon/server/log.h"
#include "daemon/server/server.h"

#include <phalanstery/io.h>

#include <stdlib.h>

/* A request to open, which outlasts its call. */
struct opening {
    struct errand errand;
    struct file_opening base;
    struct file *file;
    struct session *session;
    uint64_t serial, handle;
    struct refusal refusal;
    char why[LIMIT_MESSAGE];
};

static void put_file(struct errand *errand)
{
    struct opening *opening = container_of(errand, struct opening, errand);
    struct session *session = opening->session;
    struct file *file = opening->file;
    struct refusal refusal = opening->refusal;
    session_lock(session);
    handles_begin_request(&session->handles);
    if (file)
        refusal = handles_reserve(&session->handles, opening->handle);
    if (refusal.code)
        file_unref(file);
    else
        handles_put_file(&session->handles, opening->handle, file);
    session_unlock(session);
    call_answer_late(session, opening->serial, refusal.code, refusal.why);
    session_resume(session);
    free(opening);
}

static void opened(struct file_opening *base, struct file *file, struct refusal refusal)
{
    struct opening *opening = container_of(base, struct opening, base);
    opening->file = file;
    g_strlcpy(opening->why, refusal.code ? refusal.why : "", sizeof opening->why);
    opening->refusal = (struct refusal){refusal.code, opening->why};
    session_await_lock(opening->session, put_file);
}

static void abandon_opening(struct errand *errand)
{
    struct opening *opening = container_of(errand, struct opening, errand);
    file_abandon(opening->file);
    free(opening);
}

static void log_loss(const struct file *file, const char *path, int error)
{
    log_line("cannot close %s for process %d of user %u, so writes may be lost: %s", path,
             file->client, file->uid, errno_text(error));
}

int call_file_from(struct call *call)
{
    struct session *session = call->session;
    int fd = frame_take_fd(&session->reader);
    if (fd == -EMFILE)
        return call_fail(call, -EMFILE, "the daemon is out of descriptors");
    if (fd < 0)
        return call_fail(call, -EBADF, "the file's descriptor did not arrive");
    struct opening *opening = malloc(sizeof *opening);
    if (!opening) {
        session_discard(session, fd);
        return call_check(call, REFUSED_FOR_MEMORY);
    }
    *opening = (struct opening){
        .errand.abandon = abandon_opening,
        .base = {opened, log_loss},
        .session = session,
        .serial = call->request->serial,
        .handle = call->request->file_from->handle,
    };
    opening->file = file_open(&session->server->io, &session->owner, &session->account->files, fd,
                              call_is_privileged(call), &opening->base);
    if (!opening->file) {
        free(opening);
        return call_check(call, shortage());
    }
    session_pause(session, &opening->errand);
    call->answered_later = true;
    return 0;
}

int call_timer(struct call *call)
{
    struct session *session = call->session;
    const Phlwire__Timer *timer = call->request->timer;
    int error = call_check(call, handles_reserve(call->handles, timer->outcome));
    if (error)
        return error;
    return call_put_outcome(
        call, timer->outcome, HANDLE_OUTCOME,
        wait_for_time(&session->server->io, timer->delay, provenance_of(&session->owner)));
}

int call_ready(struct call *call)
{
    const Phlwire__Ready *ready = call->request->ready;
    struct file *file = handles_file(call->handles, ready->file);
    if (!file)
        return call_stale(call, "file");
    if (ready->events == 0 || ready->events > (PHL_READABLE | PHL_WRITABLE))
        return call_fail(call, -EINVAL, "the events %#x are not readable, writable or both",
                         ready->events);
    if (atomic_load(&file->waits) >= FILE_WAITS_MOST)
        return call_fail(call, -ENOBUFS, "the file has %d pending waits, which is the limit",
                         FILE_WAITS_MOST);
    int error = call_check(call, file_check_open_for(file, ready->events));
    if (!error)
        error = call_check(call, handles_reserve(call->handles, ready->outcome));
    if (error)
        return error;
    return call_put_outcome(
        call, ready->outcome, HANDLE_OUTCOME,
        wait_for_file(file, ready->events, provenance_of(&call->session->owner)));
}
