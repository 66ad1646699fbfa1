#include "daemon/server/session/session.h"

#include "daemon/runtime/job/worker.h"
#include "daemon/trusted/trusted.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

void session_report_progress(struct owner *owner)
{
    struct session *session = container_of(owner, struct session, owner);
    struct channel *channel = &session->channel;
    uint64_t finished = atomic_load_explicit(&owner->finished, memory_order_relaxed);
    if (session->closed && owner_unfinished(owner) == 0)
        event_active(session->wakeup, EV_READ, 0);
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
    session_report_progress(&session->owner);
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

void session_discard_fd(struct session *session, int fd)
{
    closer_put(&session->account->closer, fd);
    if (closer_is_full(&session->account->closer))
        channel_fail(&session->channel, -EMFILE, CLOSER_IS_FULL);
}

bool session_is_disconnected(const struct session *session)
{
    struct pollfd ends[] = {
        {.fd = session->channel.socket, .events = POLLRDHUP},
        {.fd = session->exited ? event_get_fd(session->exited) : -1, .events = POLLIN},
    };
    return poll(ends, G_N_ELEMENTS(ends), 0) > 0;
}

static void count_jobs_of(struct owner *owner, struct job_counts *counts)
{
    counts->unfinished += owner_unfinished(owner);
    counts->finished += atomic_load(&owner->finished);
}

struct job_counts sessions_count_jobs(struct server *server, const struct account *only)
{
    struct job_counts counts = {0};
    struct session *session;
    struct account *account;
    workers_report_completions();
    LIST_FOREACH (session, &server->sessions, link)
        if (!only || session->account == only)
            count_jobs_of(&session->owner, &counts);
    LIST_FOREACH (account, &server->accounts, link) {
        if (!only || account == only) {
            counts.finished += account->finished_before;
            count_jobs_of(&account->user.detached, &counts);
        }
    }
    return counts;
}

/* Asking to be served */

void session_stop_reading(struct session *session)
{
    if (session->is_reading)
        event_del(session->readable);
    session->is_reading = false;
}

void session_raise_ring_due(struct session *session, uint64_t position)
{
    if (session->channel.memory && position > session->ring_due)
        session->ring_due = position;
}

void session_serve(struct session *session)
{
    if (!session->is_closing)
        loop_share_serve(&session->account->share, &session->entry);
}

void session_admit_soon(struct session *session)
{
    if (session->items_out > 0)
        return;
    session_raise_ring_due(session, atomic_load(&session->channel.memory->tail));
    session_serve(session);
}

/* Deferred replies */

void session_pause(struct session *session, struct deferred_reply *deferred)
{
    assert(!session->deferred);
    session->deferred = deferred;
    session_stop_reading(session);
}

void session_resume(struct session *session)
{
    assert(session->deferred);
    session->deferred = NULL;
    loop_share_queue(&session->account->share, &session->entry);
}

static void run_offloaded(struct workqueue_item *item)
{
    struct deferred_reply *deferred = container_of(item, struct deferred_reply, item);
    deferred->run(deferred);
}

static void offloaded_came_back(struct workqueue_item *item)
{
    struct deferred_reply *deferred = container_of(item, struct deferred_reply, item);
    deferred->session->items_out--;
    deferred->proceed(deferred);
}

void session_offload(struct session *session, void (*run)(struct deferred_reply *deferred),
                     void (*proceed)(struct deferred_reply *deferred))
{
    struct deferred_reply *deferred = session->deferred;
    deferred->item = (struct workqueue_item){.run = run_offloaded, .done = offloaded_came_back};
    deferred->session = session;
    deferred->run = run;
    deferred->proceed = proceed;
    session->items_out++;
    workqueue_add(&session->account->thread, &deferred->item);
}

void session_wait_until_unlocked(struct session *session)
{
    session_lock(session);
    session_unlock(session);
}

static void wait_for_lock(struct deferred_reply *deferred)
{
    session_wait_until_unlocked(deferred->session);
}

void session_await_lock(struct session *session, void (*proceed)(struct deferred_reply *deferred))
{
    if (account_is_large(session->account))
        session_offload(session, wait_for_lock, proceed);
    else
        proceed(session->deferred);
}
