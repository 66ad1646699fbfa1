#include "daemon/server/session.h"

#include "daemon/base/clock.h"
#include "daemon/base/error.h"
#include "daemon/inspect/search.h"
#include "daemon/remote/stopping.h"
#include "daemon/server/call.h"
#include "daemon/server/log.h"
#include "daemon/server/offloading.h"
#include "daemon/server/unseen.h"
#include "daemon/trusted/trusted.h"

#include <errno.h>
#include <poll.h>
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
    struct plugin *plugin = plugin_registry_find(&session->plugins, name);
    if (!plugin)
        plugin = plugin_registry_find(&session->server->kept_plugins, name);
    if (!plugin && strcmp(name, trusted_std()->name) == 0)
        plugin = trusted_std();
    return plugin;
}

void session_discard(struct session *session, int fd)
{
    closer_put(&session->account->closer, fd);
    if (closer_is_full(&session->account->closer))
        channel_fail(&session->channel, -EMFILE, CLOSER_IS_FULL);
}

static void discard_stray(struct frame_reader *reader, int fd)
{
    session_discard(container_of(reader, struct session, reader), fd);
}

static void became_readable(evutil_socket_t fd, short what, void *session)
{
    (void)fd, (void)what;
    session_serve(session);
}

/* A child that it forked may keep the socket open. */
static void process_exited(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct session *session = context;
    shutdown(session->channel.socket, SHUT_RD);
    session->has_exited = true;
    session_serve(session);
}

bool session_is_deserted(const struct session *session)
{
    struct pollfd ends[] = {
        {.fd = session->channel.socket, .events = POLLRDHUP},
        {.fd = session->exited ? event_get_fd(session->exited) : -1, .events = POLLIN},
    };
    return poll(ends, G_N_ELEMENTS(ends), 0) > 0;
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
    loop_share_leave(&session->entry);
    frame_message_free((ProtobufCMessage *)session->request);
    frame_reader_deinit(&session->reader);
    backlog_charge(&session->unserved, &session->reader.input);
}

/* For a closed session whose jobs have not all stopped. */
static void look_again_later(struct session *session)
{
    struct timeval grace = timeval_of(session->server->options->patience.grace);
    event_add(session->attention, &grace);
}

/*
 * The part of closing that costs as much as the session has, on either thread. Once its ring is
 * admitted nobody else uses its handles, so this needs no user's lock.
 */
static void take_apart(struct workqueue_item *item)
{
    struct session *session = container_of(item, struct session, item);
    /* Even for an empty ring, this waits for the batches that workers have begun. */
    while (session->channel.memory && ring_admit_some(session, session->ring_due))
        continue;
    lock_take(&session->owner.lock); /* whoever reports progress has let go of the shared memory */
    atomic_store(&session->channel.silent, true);
    lock_drop(&session->owner.lock);

    /* Its jobs first, so that none starts on a buffer that is released here. */
    registry_cancel_jobs_of(&session->owner, !session->ends_with_daemon);
    handles_deinit(&session->handles);
    credit_deinit(&session->credit);
    channel_unmap(&session->channel);
}

static void finish_closing(struct workqueue_item *item)
{
    struct session *session = container_of(item, struct session, item);
    closer_put_socket(&session->account->closer, channel_close(&session->channel));
    plugin_registry_clear(&session->plugins);
    defer_run();
    executor_let_run(session->server->executor);

    charge_release(&session->charge);
    look_again_later(session);
    lock_take(&session->owner.lock);
    session->closed = true;
    report_progress(&session->owner);
    lock_drop(&session->owner.lock);
}

void session_close(struct session *session)
{
    struct server *server = session->server;
    if (session->is_closing || session->items_out > 0)
        return;
    session->is_closing = true;
    if (session->errand)
        session->errand->abandon(session->errand);
    stop_listening(session);
    rings_forget(&server->rings, session);
    lockstep_forget(&server->lockstep, session);
    call_forget_tracer(session);

    struct session_memory *memory = session->channel.memory;
    bool has_more = memory;
    session->ring_due = memory ? atomic_load(&memory->tail) : 0;
    while (has_more && !user_is_large(session->account))
        has_more = ring_admit_some(session, session->ring_due);
    session->item = (struct workqueue_item){.run = take_apart, .done = finish_closing};
    if (has_more || user_is_large(session->account)) {
        workqueue_add(&session->account->thread, &session->item);
    } else {
        take_apart(&session->item);
        finish_closing(&session->item);
    }
}

static void needs_attention(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct session *session = context;
    if (!session->closed) {
        session_serve(session);
    } else if (owner_unfinished(&session->owner) > 0) {
        look_again_later(session);
        if (what & EV_TIMEOUT) {
            stopping_evict(&session->server->remote, &session->owner);
            remote_release_streams(&session->server->remote, &session->owner);
        }
    } else {
        remote_forget_owner(&session->server->remote, &session->owner);
        trimmer_stir(&session->server->trimmer);
        unseen_report(session);
        owner_deinit(&session->owner);
        server_remove_session(session);
        channel_deinit(&session->channel);
        event_free(session->attention);
        free(session);
    }
}

static struct error *start_listening(struct session *session, struct event_base *loop, pid_t pid)
{
    session->readable =
        event_new(loop, session->channel.socket, EV_READ | EV_PERSIST, became_readable, session);
    session->is_listening = session->readable && event_add(session->readable, NULL) == 0;
    if (!session->is_listening)
        return error_from_code(-ENOMEM);
    /* A process in another pid namespace has no pid here, and the end of its socket must do. */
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
                    .limit = channel_slots_most(limit_of(SESSION_HANDLES))},
        .credit.pool = &account->credit,
        .reader = {.limit = limit_of(REQUEST_FRAME), .discard = discard_stray},
        .unserved.budget = user_budget(&account->user),
        .server = server,
        .account = account,
        .number = ++sessions_made,
        .opened = now_ns(),
        .came_during_drain = server->is_draining,
        .attention = event_new(server->loop, -1, 0, needs_attention, session),
    };
    requests_init(session);
    owner_init(&session->owner, &account->user, (uint32_t)pid, report_progress);
    if (session->attention && channel_init(&session->channel, server->loop, socket, (uint32_t)pid,
                                           session->attention, user_budget(&account->user)))
        return session;
    if (session->attention)
        event_free(session->attention);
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
    struct error *error = start_listening(session, server->loop, pid);
    if (error)
        channel_fail(&session->channel, error->code, "the daemon cannot open a session: %s",
                     error->message);
    error_unref(error);
    return true;
}
