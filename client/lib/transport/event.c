#include "client/lib/transport/event.h"

#include "client/lib/base/clock.h"
#include "client/lib/state/progress.h"

#include <poll.h>
#include <sys/eventfd.h>

static void note_finished(phl_connection *connection, uint64_t finished)
{
    if (finished > connection->finished)
        connection->finished = finished;
}

static bool may_add_jobs(const struct call *call)
{
    switch (call->request->body_case) {
    case PHLWIRE__REQUEST__BODY_VALUE_COPY:
    case PHLWIRE__REQUEST__BODY_VALUE_ASSIGN:
    case PHLWIRE__REQUEST__BODY_VALUE_PARTITION:
    case PHLWIRE__REQUEST__BODY_VALUE_MERGE:
    case PHLWIRE__REQUEST__BODY_PUBLISH:
        return true;
    default:
        return false;
    }
}

void events_expect(phl_connection *connection, struct call *call)
{
    TAILQ_INSERT_TAIL(&connection->calls, call, link);
    connection->uncounted_calls += may_add_jobs(call);
}

void events_forget(phl_connection *connection, struct call *call)
{
    TAILQ_REMOVE(&connection->calls, call, link);
    if (may_add_jobs(call) && --connection->uncounted_calls == 0)
        progress_wake(connection);
}

/* Returns true if a call or the connection now owns the event. */
static bool on_reply(phl_connection *connection, Phlwire__Event *event)
{
    const Phlwire__Reply *reply = event->reply;
    connection->jobs += reply->new_jobs;
    note_finished(connection, reply->finished);
    struct call *call = reply->serial ? TAILQ_FIRST(&connection->calls) : NULL;
    while (call && call->request->serial != reply->serial)
        call = TAILQ_NEXT(call, link);
    if (call) {
        call->answer = event;
        events_forget(connection, call);
        sleepers_wake_first(&connection->sleepers, &call->sender);
        return true;
    }
    if (reply->serial || !reply->error || connection->async_error)
        return false;
    connection->async_error = event;
    return true;
}

static void fill_slot(struct outcome_slot *slot, const Phlwire__Settled *settled)
{
    size_t size = settled->result.len < PHL_RESULT_MAX ? settled->result.len : PHL_RESULT_MAX;
    slot->state = settled->state;
    slot->code = settled->error ? settled->error->code : 0;
    slot->result_size = (uint32_t)size;
    if (size)
        memcpy(slot->result, settled->result.data, size);
    atomic_store_explicit(&slot->handle, settled->handle, memory_order_release);
}

static void on_settled(phl_connection *connection, const Phlwire__Settled *settled)
{
    if (!handle_in_table(&connection->handles, settled->handle))
        return;
    if (!connection->shared)
        fill_slot(connection_slot(connection, settled->handle), settled);
    connection_settle(connection, handle_at(&connection->handles, settled->handle));
}

/* Takes ownership of the event. One of a kind that this version does not know is ignored. */
static void apply(phl_connection *connection, Phlwire__Event *event)
{
    switch (event->body_case) {
    case PHLWIRE__EVENT__BODY_REPLY:
        if (on_reply(connection, event))
            return;
        break;
    case PHLWIRE__EVENT__BODY_SETTLED:
        on_settled(connection, event->settled);
        break;
    case PHLWIRE__EVENT__BODY_PROGRESS:
        note_finished(connection, event->progress->finished);
        connection->awaited = 0;
        progress_wake(connection);
        break;
    case PHLWIRE__EVENT__BODY_FATAL:
        connection->fatal = event->fatal->code;
        connection_lose(connection, "the daemon ended the session: %.*s",
                        (int)event->fatal->message.len,
                        event->fatal->message.len ? (char *)event->fatal->message.data : "");
        break;
    default:
        break;
    }
    frame_message_free(&event->base);
}

/* Reads once and applies every whole event. Returns whether there may be more to read. */
static bool receive(phl_connection *connection)
{
    if (connection->lost)
        return false;
    ssize_t got = frame_receive(&connection->reader, connection->socket);
    if (got == -EAGAIN || got == -EINTR)
        return got == -EINTR;
    if (got <= 0)
        connection_break(connection, "receiving", got ? (int)got : -ECONNRESET);
    while (!connection->lost) {
        ProtobufCMessage *event;
        int found = frame_next(&connection->reader, &phlwire__event__descriptor, &event);
        if (found == 0)
            break;
        if (found < 0)
            connection_break(connection, "decoding a frame", found);
        else
            apply(connection, (Phlwire__Event *)event);
    }
    return true;
}

void events_drain(phl_connection *connection)
{
    while (receive(connection))
        continue;
}

/* Polls without the lock. Returns 0 or a negative errno, and -EINTR only with `interruption`. */
static int poll_until(phl_connection *connection, struct pollfd *fds, nfds_t count,
                      int64_t deadline, struct interruption *interruption)
{
    int64_t left = deadline == NEVER ? 0 : deadline - clock_read(CLOCK_MONOTONIC);
    struct timespec length = clock_timespec(left > 0 ? left : 0);
    const struct timespec *timeout = deadline == NEVER ? NULL : &length;

    int code;
    pthread_mutex_unlock(connection->lock);
    if (interruption)
        code = interruption_poll(interruption, fds, count, timeout);
    else
        code = ppoll(fds, count, timeout, NULL) < 0 ? -errno : 0;
    pthread_mutex_lock(connection->lock);
    return code == -EINTR && !interruption ? 0 : code;
}

static int sleep_on_socket(phl_connection *connection, int64_t deadline,
                           struct interruption *interruption)
{
    struct sleepers *sleepers = &connection->sleepers;
    struct pollfd fds[] = {{connection->socket, POLLIN, 0}, {sleepers->wake_fd, POLLIN, 0}};
    sleepers->is_polling = true;
    int code = poll_until(connection, fds, 2, deadline, interruption);
    sleepers->is_polling = false;

    eventfd_t signals;
    if (sleepers->is_signaled)
        (void)eventfd_read(sleepers->wake_fd, &signals);
    sleepers->is_signaled = false;
    if (code == -EINTR)
        return code;
    if (code < 0)
        connection_break(connection, "waiting", code);
    else if (fds[0].revents)
        receive(connection);
    return 0;
}

/* Once the eventfd is readable the thread is awake or the reader, so it need not be reset. */
static int sleep_behind_reader(phl_connection *connection, struct sleeper *self, int64_t deadline,
                               struct interruption *interruption)
{
    if (interruption) {
        int error = sleeper_open_wake_fd(self);
        struct pollfd woken = {self->wake_fd, POLLIN, 0};
        return error < 0 ? error : poll_until(connection, &woken, 1, deadline, interruption);
    }
    struct timespec until = clock_timespec(deadline);
    if (deadline == NEVER)
        pthread_cond_wait(&self->condition, connection->lock);
    else
        pthread_cond_clockwait(&self->condition, connection->lock, CLOCK_MONOTONIC, &until);
    return 0;
}

int events_sleep(phl_connection *connection, struct wait_queue *queue, uint64_t key,
                 int64_t deadline, struct interruption *interruption)
{
    if (!connection->is_interruptible)
        interruption = NULL;
    if (interruption)
        interruption_begin(interruption);
    struct sleeper self;
    int error;
    sleepers_add(&connection->sleepers, &self, queue, key);
    do {
        if (connection->sleepers.reader == &self)
            error = sleep_on_socket(connection, deadline, interruption);
        else
            error = sleep_behind_reader(connection, &self, deadline, interruption);
    } while (error == 0 && self.queue && !deadline_passed(deadline));
    sleepers_remove(&connection->sleepers, &self);
    if (error == -EINTR)
        return FAIL(error, "a signal has interrupted the wait, and the call may be repeated");
    return error < 0 ? FAIL_ERRNO(error, "cannot wait on an eventfd behind another thread") : 0;
}
