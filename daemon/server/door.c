#include "daemon/server/door.h"

#include "daemon/base/clock.h"
#include "daemon/io/file/file.h"
#include "daemon/server/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MODEST_SESSIONS = 8,
    ACCEPT_NS = 1000000, /* in a row; the backlog is one line for all users, and must stay short */
};

/* Takes over the error. */
static void turn_away(struct closer *closer, int socket, struct error *error)
{
    channel_send_refusal(socket, error);
    error_unref(error);
    closer_put_socket(closer, socket);
}

static struct error *check_room(struct account *account, int socket)
{
    size_t sessions = meter_read(&account->sessions);
    if (sessions >= limit_of(USER_SESSIONS))
        return error_at_limit(USER_SESSIONS);
    if (sessions >= MODEST_SESSIONS && descriptors_are_scarce(socket))
        return error_new(-EMFILE, "the daemon keeps its last descriptors for other users");
    return closer_is_full(&account->closer) ? error_new(-EMFILE, CLOSER_IS_FULL) : NULL;
}

static void let_in(struct server *server, int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    struct error *error = NULL;
    struct account *account = NULL;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        error = error_from_code(errno);
    else
        account = server_account(server, peer.uid, &error);
    if (!account) {
        turn_away(&server->closer, socket, error_prefix(error, "the daemon cannot make a store: "));
        return;
    }
    error = check_room(account, socket);
    if (!error && !session_open(server, account, socket, peer.pid))
        error = error_no_memory();
    if (error)
        turn_away(&account->closer, socket, error);
}

static int accept_one(struct door *door)
{
    int socket = accept4(door->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    return socket < 0 ? -errno : socket;
}

static void keep_spare(struct door *door)
{
    if (door->spare < 0)
        door->spare = fcntl(door->socket, F_DUPFD_CLOEXEC, 0);
}

/* Returns 0, or why not even that could be done. */
static int turn_away_with_spare(struct door *door, int code)
{
    close(door->spare);
    door->spare = -1;
    int socket = accept_one(door);
    if (socket >= 0)
        turn_away(&door->server->closer, socket,
                  error_new(code, "the daemon is out of descriptors"));
    keep_spare(door);
    return socket < 0 ? socket : 0;
}

/* Returns 0 or a negative errno. */
static int take_next(struct door *door)
{
    keep_spare(door);
    int result = accept_one(door);
    if (result >= 0)
        let_in(door->server, result);
    else if ((result == -EMFILE || result == -ENFILE) && door->spare >= 0)
        result = turn_away_with_spare(door, result);
    return result < 0 ? result : 0;
}

static void knocked(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    static const struct timeval pause = {.tv_usec = 100000};
    struct door *door = context;
    uint64_t deadline = now_ns() + ACCEPT_NS;
    int result;
    do
        result = take_next(door);
    while (result == 0 && now_ns() < deadline);
    if (result == 0 || result == -EAGAIN || result == -EINTR || result == -ECONNABORTED)
        return;
    /* The client stays in the backlog, and would keep this callback spinning. */
    log_line("cannot accept a client: %s", errno_text(result));
    event_del(door->incoming);
    event_add(door->resume, &pause);
}

static void resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    event_add(((struct door *)context)->incoming, NULL);
}

bool door_open(struct door *door, struct server *server, int socket)
{
    struct event_base *loop = server->loop;
    *door = (struct door){
        .server = server,
        .socket = socket,
        .incoming = event_new(loop, socket, EV_READ | EV_PERSIST, knocked, door),
        .resume = event_new(loop, -1, 0, resume, door),
        .spare = -1,
    };
    keep_spare(door);
    return door->incoming && door->resume && event_add(door->incoming, NULL) == 0;
}

void door_close(struct door *door)
{
    if (door->incoming)
        event_free(door->incoming);
    if (door->resume)
        event_free(door->resume);
    if (door->spare >= 0)
        close(door->spare);
}
