#include "daemon/server/session.h"

#include "daemon/core/clock.h"
#include "daemon/core/errors.h"
#include "daemon/core/registry.h"
#include "daemon/fence/stopping.h"
#include "daemon/plugin/trusted.h"
#include "daemon/server/call.h"
#include "daemon/server/log.h"
#include "daemon/server/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* Under the owner's lock. */
static void report_progress(struct owner *owner)
{
    struct session *session = container_of(owner, struct session, owner);
    struct channel *channel = &session->channel;
    uint64_t finished = atomic_load_explicit(&owner->finished, memory_order_relaxed);
    if (session->closed && owner_unfinished(owner) == 0)
        event_active(session->attention, EV_READ, 0);
    if (channel_is_silent(channel))
        return;
    if (channel->memory)
        atomic_store_explicit(&channel->memory->finished, finished, memory_order_release);
    if (session->awaited > 0 && finished >= session->awaited) {
        session->awaited = 0;
        channel_progress(channel, finished);
    }
}

void session_await(struct session *session, uint64_t finished)
{
    lock_take(&session->owner.lock);
    if (finished == 0)
        channel_progress(&session->channel, atomic_load(&session->owner.finished));
    else if (session->awaited == 0 || finished < session->awaited)
        session->awaited = finished;
    report_progress(&session->owner);
    lock_drop(&session->owner.lock);
}

struct plugin *session_find_plugin(struct session *session, const char *name)
{
    struct plugin *plugin = shelf_find(&session->plugins, name);
    if (!plugin)
        plugin = shelf_find(&session->server->kept_plugins, name);
    if (!plugin && strcmp(name, trusted_std()->name) == 0)
        plugin = trusted_std();
    return plugin;
}

static void refuse_frame(struct session *session, int error)
{
    struct channel *channel = &session->channel;
    if (error == -EMSGSIZE)
        channel_fail(channel, error, "malformed frame: it is longer than %s",
                     limit_words(REQUEST_FRAME, session->reader.limit));
    else if (error == -ENOBUFS)
        channel_fail(channel, error, "a frame takes its user far past %s",
                     limit_words(USER_MEMORY, limit_of(USER_MEMORY)));
    else if (error == -ENOMEM)
        channel_fail(channel, error, "a frame needs more memory than the daemon has for it");
    else
        channel_fail(channel, error, "malformed frame: it is not a valid request");
}

void session_discard(struct session *session, int fd)
{
    bin_put(&session->user->bin, fd);
    if (bin_is_full(&session->user->bin))
        channel_fail(&session->channel, -EMFILE, BIN_IS_FULL);
}

static void discard_stray(struct frame_reader *reader, int fd)
{
    session_discard(container_of(reader, struct session, reader), fd);
}

/* Reads once and serves the requests that are whole. Returns what frame_receive() did. */
static ssize_t serve(struct session *session)
{
    trimmer_stir(&session->server->trimmer);
    ssize_t got = frame_receive(&session->reader, session->channel.socket);
    if (got == -ENOMEM)
        refuse_frame(session, -ENOMEM);
    while (!channel_is_silent(&session->channel) && !session->errand) {
        ProtobufCMessage *message;
        int found = frame_next(&session->reader, &phlwire__request__descriptor, &message);
        if (!backlog_charge(&session->unserved, &session->reader.input) && found == 0)
            found = -ENOBUFS;
        if (found < 0)
            refuse_frame(session, found);
        if (found <= 0)
            break;
        call_serve(session, (const Phlwire__Request *)message);
        frame_message_free(message);
    }
    if (byte_queue_size(&session->reader.input) == 0)
        frame_close_fds(&session->reader);
    return got;
}

static void became_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct session *session = context;
    ssize_t got = serve(session);
    if (got <= 0 && got != -EAGAIN && got != -EINTR && !session->errand)
        session_close(session);
}

void session_pause(struct session *session, struct errand *errand)
{
    session->errand = errand;
    event_del(session->readable);
}

void session_resume(struct session *session)
{
    session->errand = NULL;
    if (event_add(session->readable, NULL) < 0)
        channel_fail(&session->channel, -ENOMEM, "the daemon is out of memory");
    event_active(session->readable, EV_READ, 0);
}

/* A child that it forked may keep the socket open. */
static void process_exited(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct session *session = context;
    shutdown(session->channel.socket, SHUT_RD);
    while (serve(session) > 0 && !channel_is_silent(&session->channel) && !session->errand)
        continue;
    session_close(session);
}

static void stop_listening(struct session *session)
{
    if (session->readable)
        event_free(session->readable);
    if (session->exited) {
        int pidfd = event_get_fd(session->exited);
        event_free(session->exited);
        close(pidfd);
    }
    frame_reader_deinit(&session->reader);
    backlog_charge(&session->unserved, &session->reader.input);
}

/* For a closed session whose jobs have not all stopped. */
static void look_again_later(struct session *session)
{
    struct timeval grace = timeval_of(session->server->options->patience.grace);
    event_add(session->attention, &grace);
}

void session_close(struct session *session)
{
    struct server *server = session->server;
    if (session->closed)
        return;
    if (session->errand)
        session->errand->abandon(session->errand);
    stop_listening(session);
    rings_forget(&server->rings, session);
    ring_admit_all(session);
    lockstep_forget(&server->lockstep, session);
    call_forget_tracer(session);
    bin_put_socket(&session->user->bin, channel_close(&session->channel));

    /* Its jobs first, so that none starts on a buffer that is released here. */
    session_lock(session);
    registry_cancel_jobs_of(&session->owner, "the client that submitted it went away");
    handles_deinit(&session->handles);
    credit_deinit(&session->credit);
    shelf_clear(&session->plugins);
    session_unlock(session);
    executor_let_run(server->executor);

    session->user->sessions--;
    look_again_later(session);
    lock_take(&session->owner.lock);
    session->closed = true;
    report_progress(&session->owner);
    lock_drop(&session->owner.lock);
}

static void needs_attention(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct session *session = context;
    if (!session->closed) {
        session_close(session);
    } else if (owner_unfinished(&session->owner) > 0) {
        look_again_later(session);
        if (what & EV_TIMEOUT) {
            stopping_evict(&session->server->fence, &session->owner);
            fence_release_streams(&session->server->fence, &session->owner);
        }
    } else {
        fence_forget_owner(&session->server->fence, &session->owner);
        trimmer_stir(&session->server->trimmer);
        owner_deinit(&session->owner);
        server_remove_session(session);
        channel_deinit(&session->channel);
        event_free(session->attention);
        free(session);
    }
}

static int start_listening(struct session *session, struct event_base *loop, pid_t pid)
{
    session->readable =
        event_new(loop, session->channel.socket, EV_READ | EV_PERSIST, became_readable, session);
    if (!session->readable || event_add(session->readable, NULL) < 0)
        return -ENOMEM;
    /* A process in another pid namespace has no pid here, and the end of its socket must do. */
    int pidfd = pidfd_open(pid, 0);
    if (pidfd < 0)
        return error_is_passing(errno) ? -errno : 0;
    session->exited = event_new(loop, pidfd, EV_READ, process_exited, session);
    if (!session->exited)
        close(pidfd);
    return session->exited && event_add(session->exited, NULL) == 0 ? 0 : -ENOMEM;
}

static struct session *session_new(struct server *server, struct user *user, int socket, pid_t pid)
{
    static uint64_t sessions_made;
    struct session *session = aligned_alloc(alignof(struct session), sizeof *session);
    if (!session)
        return NULL;
    *session = (struct session){
        .handles = {.channel = &session->channel,
                    .budget = domain_budget(&user->domain),
                    .limit = limit_of(SESSION_HANDLES)},
        .credit.pool = &user->credit,
        .reader = {.limit = limit_of(REQUEST_FRAME), .discard = discard_stray},
        .unserved.budget = domain_budget(&user->domain),
        .server = server,
        .user = user,
        .number = ++sessions_made,
        .opened = now_ns(),
        .attention = event_new(server->loop, -1, 0, needs_attention, session),
    };
    owner_init(&session->owner, &user->domain, (uint32_t)pid, report_progress);
    if (session->attention && channel_init(&session->channel, server->loop, socket, (uint32_t)pid,
                                           session->attention, domain_budget(&user->domain)) == 0)
        return session;
    if (session->attention)
        event_free(session->attention);
    owner_deinit(&session->owner);
    free(session);
    return NULL;
}

int session_open(struct server *server, struct user *user, int socket, pid_t pid)
{
    struct session *session = session_new(server, user, socket, pid);
    if (!session)
        return -ENOMEM;
    LIST_INSERT_HEAD(&server->sessions, session, link);
    user->sessions++;
    int error = start_listening(session, server->loop, pid);
    if (error)
        channel_fail(&session->channel, error, "the daemon cannot open a session: %s",
                     error_text(error));
    return 0;
}
