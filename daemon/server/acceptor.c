#include "daemon/server/acceptor.h"

#include "daemon/base/clock.h"
#include "daemon/io/file/file.h"
#include "daemon/server/session/account.h"
#include "daemon/server/session/channel.h"
#include "daemon/server/session_open.h"
#include "daemon/server/support/log.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    FEW_SESSIONS = 8,
    ACCEPT_NS = 1000000, /* of accepting in a row; all users share the short backlog */
};

/* Sends the error and closes the socket. Takes over both. */
static void reject(struct closer *closer, int socket, struct error *error)
{
    channel_send_refusal(socket, error);
    error_unref(error);
    closer_put_socket(closer, socket);
}

/* Fails if the user may not have another session now. */
static struct error *check_room(struct account *account, int socket)
{
    size_t sessions = meter_read(&account->sessions);
    if (sessions >= limit_of(USER_SESSIONS))
        return error_at_limit(USER_SESSIONS);
    if (sessions >= FEW_SESSIONS && descriptors_are_scarce(socket))
        return error_new(-EMFILE, "the daemon keeps its last descriptors for other users");
    return closer_is_full(&account->closer) ? error_new(-EMFILE, CLOSER_IS_FULL) : NULL;
}

static void open_session(struct server *server, int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    struct error *error = NULL;
    struct account *account = NULL;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        error = error_from_code(errno);
    else
        account = account_get(server, peer.uid, &error);
    if (!account) {
        reject(&server->closer, socket, error_prefix(error, "the daemon cannot make a store: "));
        return;
    }
    error = check_room(account, socket);
    if (!error && !session_open(server, account, socket, peer.pid))
        error = error_no_memory();
    if (error)
        reject(&account->closer, socket, error);
}

static int accept_one(struct acceptor *acceptor)
{
    int socket = accept4(acceptor->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    return socket < 0 ? -errno : socket;
}

static void keep_spare(struct acceptor *acceptor)
{
    if (acceptor->spare < 0)
        acceptor->spare = fcntl(acceptor->socket, F_DUPFD_CLOEXEC, 0);
}

/* Frees the spare descriptor to accept a client and reject it. Returns 0 or a negative errno. */
static int reject_with_spare(struct acceptor *acceptor, int code)
{
    close(acceptor->spare);
    acceptor->spare = -1;
    int socket = accept_one(acceptor);
    if (socket >= 0)
        reject(&acceptor->server->closer, socket,
               error_new(code, "the daemon is out of descriptors"));
    keep_spare(acceptor);
    return socket < 0 ? socket : 0;
}

/* Returns 0 or a negative errno. */
static int accept_next(struct acceptor *acceptor)
{
    keep_spare(acceptor);
    int result = accept_one(acceptor);
    if (result >= 0)
        open_session(acceptor->server, result);
    else if ((result == -EMFILE || result == -ENFILE) && acceptor->spare >= 0)
        result = reject_with_spare(acceptor, result);
    return result < 0 ? result : 0;
}

static void became_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    static const struct timeval pause = {.tv_usec = 100000};
    struct acceptor *acceptor = context;
    uint64_t deadline = now_ns() + ACCEPT_NS;
    int result;
    do
        result = accept_next(acceptor);
    while (result == 0 && now_ns() < deadline);
    if (result == 0 || result == -EAGAIN || result == -EINTR || result == -ECONNABORTED)
        return;
    /* The client stays in the backlog, and would keep this callback spinning. */
    log_warning("cannot accept a client: %s", errno_text(result));
    event_del(acceptor->incoming);
    event_add(acceptor->resume, &pause);
}

static void resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    event_add(((struct acceptor *)context)->incoming, NULL);
}

bool acceptor_init(struct acceptor *acceptor, struct server *server, int socket)
{
    struct event_base *loop = server->loop;
    *acceptor = (struct acceptor){
        .server = server,
        .socket = socket,
        .incoming = event_new(loop, socket, EV_READ | EV_PERSIST, became_readable, acceptor),
        .resume = event_new(loop, -1, 0, resume, acceptor),
        .spare = -1,
    };
    keep_spare(acceptor);
    return acceptor->incoming && acceptor->resume && event_add(acceptor->incoming, NULL) == 0;
}

void acceptor_deinit(struct acceptor *acceptor)
{
    if (acceptor->incoming)
        event_free(acceptor->incoming);
    if (acceptor->resume)
        event_free(acceptor->resume);
    if (acceptor->spare >= 0)
        close(acceptor->spare);
}
