#include "daemon/server/session_open.h"

#include "daemon/base/clock.h"
#include "daemon/base/error.h"
#include "daemon/server/serve.h"
#include "daemon/server/session_close.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

static void discard_stray(struct frame_reader *reader, int fd)
{
    session_discard_fd(container_of(reader, struct session, reader), fd);
}

static void became_readable(evutil_socket_t fd, short what, void *session)
{
    (void)fd, (void)what;
    session_serve(session);
}

/* The end of the socket is not enough, since a child of the client may keep that open. */
static void process_exited(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct session *session = context;
    shutdown(session->channel.socket, SHUT_RD);
    session->has_exited = true;
    session_serve(session);
}

/* The channel has failed, or a closed session's jobs have ended or have had their time. */
static void woken(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct session *session = context;
    if (session->closed)
        session_reap(session, what & EV_TIMEOUT);
    else
        session_serve(session);
}

static struct error *add_events(struct session *session, struct event_base *loop, pid_t pid)
{
    session->readable =
        event_new(loop, session->channel.socket, EV_READ | EV_PERSIST, became_readable, session);
    session->is_reading = session->readable && event_add(session->readable, NULL) == 0;
    if (!session->is_reading)
        return error_from_code(-ENOMEM);
    /* A process in another pid namespace has no pid here. Then only its socket shows its end. */
    int pidfd = pidfd_open(pid, 0);
    if (pidfd < 0)
        return errno_is_transient(errno) ? error_from_code(errno) : NULL;
    session->exited = event_new(loop, pidfd, EV_READ, process_exited, session);
    if (!session->exited)
        close(pidfd);
    return session->exited && event_add(session->exited, NULL) == 0 ? NULL
                                                                    : error_from_code(-ENOMEM);
}

static struct session *session_new(struct server *server, struct account *account, int socket,
                                   pid_t pid)
{
    static uint64_t sessions_made;
    struct session *session = aligned_alloc(alignof(struct session), sizeof *session);
    if (!session)
        return NULL;
    *session = (struct session){
        .handles = {.channel = &session->channel,
                    .budget = user_budget(&account->user),
                    .limit = channel_max_slots(limit_of(SESSION_HANDLES))},
        .credit.pool = &account->credit,
        .reader = {.limit = limit_of(REQUEST_FRAME), .discard = discard_stray},
        .unserved.budget = user_budget(&account->user),
        .server = server,
        .account = account,
        .number = ++sessions_made,
        .opened = now_ns(),
        .came_during_drain = server->is_draining,
        .wakeup = event_new(server->loop, -1, 0, woken, session),
    };
    serve_attach(session);
    owner_init(&session->owner, &account->user, (uint32_t)pid, session_report_progress);
    if (session->wakeup && channel_init(&session->channel, server->loop, socket, (uint32_t)pid,
                                        session->wakeup, user_budget(&account->user)))
        return session;
    if (session->wakeup)
        event_free(session->wakeup);
    owner_deinit(&session->owner);
    free(session);
    return NULL;
}

bool session_open(struct server *server, struct account *account, int socket, pid_t pid)
{
    struct session *session = session_new(server, account, socket, pid);
    if (!session)
        return false;
    LIST_INSERT_HEAD(&server->sessions, session, link);
    charge_init(&session->charge, &account->sessions, 1);
    struct error *error = add_events(session, server->loop, pid);
    if (error)
        channel_fail(&session->channel, error->code, "the daemon cannot open a session: %s",
                     error->message);
    error_unref(error);
    return true;
}
