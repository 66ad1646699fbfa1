#include "daemon/server/session_close.h"

#include "daemon/base/clock.h"
#include "daemon/inspect/search.h"
#include "daemon/remote/lifecycle/stopping.h"
#include "daemon/server/admit/ring_poller.h"
#include "daemon/server/admit/ring_reader.h"
#include "daemon/server/inspect/tracing.h"
#include "daemon/server/requests/debug_barrier.h"
#include "daemon/server/session/unseen.h"

#include <stdlib.h>
#include <unistd.h>

static void free_input(struct session *session)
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

/* Makes session_reap() run after a grace period, in case some jobs do not stop. */
static void wake_after_grace(struct session *session)
{
    struct timeval grace = timeval_of(session->server->options->timeouts.grace);
    event_add(session->wakeup, &grace);
}

/*
 * The part of closing whose cost grows with what the session has. It runs on the event loop or on
 * the user's thread. Once the ring is admitted nobody else uses the handles, so they need no lock.
 */
static void release_resources(struct workqueue_item *item)
{
    struct session *session = container_of(item, struct session, item);
    /* Even for an empty ring, this waits for the batches that workers have begun. */
    while (session->channel.memory && ring_admit_some(session, session->ring_due))
        continue;
    lock_take(&session->owner.lock); /* waits for a report that writes to the shared memory */
    atomic_store(&session->channel.silent, true);
    lock_drop(&session->owner.lock);

    /* The jobs are canceled first, so that none starts on a buffer that is released here. */
    search_cancel_jobs_of(&session->owner, !session->ends_with_daemon);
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
    wake_after_grace(session);
    lock_take(&session->owner.lock);
    session->closed = true;
    session_report_progress(&session->owner);
    lock_drop(&session->owner.lock);
}

void session_close(struct session *session)
{
    struct server *server = session->server;
    if (session->is_closing || session->items_out > 0)
        return;
    session->is_closing = true;
    if (session->deferred)
        session->deferred->abandon(session->deferred);
    free_input(session);
    ring_poller_remove(server->ring_poller, session);
    debug_barrier_forget(server->debug_barrier, session);
    tracing_forget_session(session);

    struct session_memory *memory = session->channel.memory;
    bool has_more = memory;
    session->ring_due = memory ? atomic_load(&memory->tail) : 0;
    while (has_more && !account_is_large(session->account))
        has_more = ring_admit_some(session, session->ring_due);
    session->item = (struct workqueue_item){.run = release_resources, .done = finish_closing};
    if (has_more || account_is_large(session->account)) {
        workqueue_add(&session->account->thread, &session->item);
    } else {
        release_resources(&session->item);
        finish_closing(&session->item);
    }
}

static void session_free(struct session *session)
{
    assert(session->items_out == 0);
    remote_forget_owner(&session->server->remote, &session->owner);
    trimmer_schedule(&session->server->trimmer);
    unseen_report(&session->account->unseen, &session->owner);
    owner_deinit(&session->owner);
    session->account->finished_before += atomic_load(&session->owner.finished);
    LIST_REMOVE(session, link);
    channel_deinit(&session->channel);
    event_free(session->wakeup);
    free(session);
}

void session_reap(struct session *session, bool is_overdue)
{
    assert(session->closed);
    if (owner_unfinished(&session->owner) == 0) {
        session_free(session);
        return;
    }
    wake_after_grace(session);
    if (is_overdue) {
        stopping_evict(&session->server->remote, &session->owner);
        remote_release_streams(&session->server->remote, &session->owner);
    }
}
