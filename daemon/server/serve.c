#include "daemon/server/serve.h"

#include "daemon/base/clock.h"
#include "daemon/server/admit/ring_reader.h"
#include "daemon/server/dispatch.h"
#include "daemon/server/session_close.h"

#include <endian.h>
#include <errno.h>

enum {
    LARGE_FRAME = 64 << 10 /* bytes; a longer one is decoded by the user's thread */
};

static bool is_silent(struct session *session)
{
    return channel_is_silent(&session->channel);
}

/* Reading the socket */

static void keep_reading(struct session *session)
{
    if (!session->is_reading && event_add(session->readable, NULL) < 0)
        channel_fail(&session->channel, -ENOMEM, "the daemon is out of memory");
    else
        session->is_reading = true;
}

static void refuse_frame(struct session *session, int code)
{
    struct channel *channel = &session->channel;
    if (code == -EMSGSIZE)
        channel_fail(channel, code, "malformed frame: it is longer than %s",
                     limit_describe(REQUEST_FRAME, session->reader.limit));
    else if (code == -ENOBUFS)
        channel_fail(channel, code, "a frame takes its user far past %s",
                     limit_describe(USER_MEMORY, limit_of(USER_MEMORY)));
    else if (code == -ENOMEM)
        channel_fail(channel, code, "a frame needs more memory than the daemon has for it");
    else
        channel_fail(channel, code, "malformed frame: it is not a valid request");
}

static void close_stray_fds(struct session *session)
{
    if (byte_queue_size(&session->reader.input) == 0)
        frame_close_fds(&session->reader);
}

/* Reads from the socket once. False at its end. */
static bool receive(struct session *session)
{
    close_stray_fds(session);
    ssize_t got = frame_receive(&session->reader, session->channel.socket);
    if (got == -ENOMEM)
        refuse_frame(session, -ENOMEM);
    return got > 0 || got == -EAGAIN || got == -EINTR;
}

static bool has_large_frame(const struct session *session)
{
    const struct byte_queue *input = &session->reader.input;
    uint32_t header;
    if (byte_queue_size(input) <= LARGE_FRAME)
        return false;
    memcpy(&header, input->bytes + input->start, FRAME_HEADER);
    return le32toh(header) > LARGE_FRAME &&
           le32toh(header) <= byte_queue_size(input) - FRAME_HEADER;
}

/* What either thread does */

static bool ring_is_due(const struct session *session)
{
    return session->ring_due > session->ring_done;
}

static void admit_some(struct session *session)
{
    if (!ring_admit_some(session, session->ring_due))
        session->ring_done = session->ring_due;
}

/* Sets the session's next request. False if no whole frame has arrived, or the frame is bad. */
static bool decode(struct session *session)
{
    ProtobufCMessage *message;
    int found = frame_next(&session->reader, &phlwire__request__descriptor, &message);
    if (!backlog_charge(&session->unserved, &session->reader.input) && found == 0)
        found = -ENOBUFS;
    if (found < 0)
        refuse_frame(session, found);
    if (found <= 0)
        return false;
    session->request = (Phlwire__Request *)message;
    session_raise_ring_due(session, session->request->ring_position);
    return true;
}

static void drop_request(struct session *session)
{
    frame_message_free(&session->request->base);
    session->request = NULL;
    session->call = NULL;
}

/* The user's thread */

/* Returns whether the thread can go on. */
static bool serve_one_on_thread(struct session *session)
{
    if (ring_is_due(session)) {
        admit_some(session);
        return true;
    }
    if (session->was_paused)
        return false;
    if (!session->request)
        return decode(session);
    session->call = dispatch_begin(session, session->request);
    if (session->call && !dispatch_finish_early(session->call)) {
        session_wait_until_unlocked(session);
        return false;
    }
    drop_request(session);
    return true;
}

static void serve_on_thread(struct workqueue_item *item)
{
    struct session *session = container_of(item, struct session, item);
    uint64_t deadline = now_ns() + LOOP_SLICE_NS;
    while (!is_silent(session) && serve_one_on_thread(session) && now_ns() < deadline)
        continue;
}

static void end_call(struct session *session)
{
    if (session->call)
        dispatch_end(session->call);
    drop_request(session);
    close_stray_fds(session);
}

static void returned_from_thread(struct workqueue_item *item)
{
    struct session *session = container_of(item, struct session, item);
    session->items_out--;
    if (session->call)
        end_call(session);
    session->request_is_large = session->request;
    loop_share_queue(&session->account->share, &session->entry);
}

static void pass_to_thread(struct session *session)
{
    session_stop_reading(session);
    session->was_paused = session->deferred;
    session->items_out++;
    session->item = (struct workqueue_item){.run = serve_on_thread, .done = returned_from_thread};
    workqueue_add(&session->account->thread, &session->item);
}

/* The event loop */

static bool needs_thread(struct session *session)
{
    if (ring_is_due(session))
        return account_is_large(session->account);
    if (!session->request)
        return has_large_frame(session);
    return session->request_is_large || dispatch_needs_thread(session, session->request);
}

static void admit_here(struct session *session)
{
    uint64_t unloads = session->server->unloads;
    admit_some(session);
    session->has_unloaded |= session->server->unloads != unloads;
}

/*
 * Serves the session until the deadline, and returns whether there is more to do. It reads only
 * when no frame is whole, so what a client sends ahead stays in the socket.
 */
static bool serve(struct share_entry *entry, uint64_t deadline)
{
    struct session *session = container_of(entry, struct session, entry);
    if (session->items_out > 0)
        return false;
    trimmer_schedule(&session->server->trimmer);
    for (bool has_read = false, has_worked = false;;) {
        if (is_silent(session) ||
            (session->deferred && session->has_exited && !session->deferred->outlasts_process))
            break;
        if (session->deferred && !ring_is_due(session))
            return false;
        if (has_worked && now_ns() >= deadline)
            return true;
        if (needs_thread(session)) {
            pass_to_thread(session);
            return false;
        }
        if (ring_is_due(session)) {
            admit_here(session);
            has_worked = true;
        } else if (session->request) {
            session->call = dispatch_begin(session, session->request);
            end_call(session);
            has_worked = true;
        } else if (decode(session) || is_silent(session)) {
            continue;
        } else if (has_read) {
            keep_reading(session);
            return false;
        } else if (receive(session)) {
            has_read = true;
        } else {
            break;
        }
    }
    session_close(session);
    return false;
}

static void queued(struct share_entry *entry)
{
    session_stop_reading(container_of(entry, struct session, entry));
}

void serve_attach(struct session *session)
{
    session->entry = (struct share_entry){.serve = serve, .queued = queued};
}
