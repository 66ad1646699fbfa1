/*
 * What the daemon sends to one client, through its socket and through the outcome slots in its
 * shared memory if it has rings. Any thread may send. What the socket does not take at once is left
 * for the event loop. A *silent* channel drops all that is sent.
 */
#pragma once

#include "daemon/inspect/wire.h"
#include "daemon/io/event/backlog.h"
#include "daemon/runtime/outcome/outcome.h"
#include "proto/phalanstery.pb-c.h"
#include "proto/ring.h"

#include <event2/event.h>
#include <pthread.h>

struct channel {
    int socket;
    uint32_t pid;
    struct session_memory *memory; /* or NULL */
    size_t memory_size;            /* of its mapping */
    struct event *wakeup;          /* made active when the channel fails */
    atomic_bool silent;            /* it has failed or is closing: the client hears no more */
    atomic_size_t handle_slots;    /* the unread backlog may have an event for each */

    pthread_mutex_t mutex; /* guards the rest */
    struct event *writable;
    bool blocked; /* `writable` is pending */
    struct byte_queue output;
    struct backlog backlog;
};

/* Takes over the socket unless it fails. False without memory. */
bool channel_init(struct channel *channel, struct event_base *loop, int socket, uint32_t pid,
                  struct event *wakeup, struct budget *budget);

/* On the event loop: sends what it still can, and returns the socket for the caller to close. */
int channel_close(struct channel *channel);

/*
 * Unmaps the shared memory of a silent channel. Any thread may call it once no other uses that
 * memory. `memory` stays set, and then only says that there were rings.
 */
void channel_unmap(struct channel *channel);

/* Follows channel_close(), once no other thread uses the channel. */
void channel_deinit(struct channel *channel);

/* Returns `wanted`, or fewer if so many outcome slots do not fit under `ulimit -v` or `-f`. */
size_t channel_max_slots(size_t wanted);

/* Makes the shared memory. Returns its descriptor, which the caller closes, or -1. */
int channel_share(struct channel *channel, size_t slots, struct error **error);

static inline bool channel_is_silent(struct channel *channel)
{
    return atomic_load_explicit(&channel->silent, memory_order_relaxed);
}

/* Sends a reply. Only the session's first event may carry descriptors, which the caller keeps. */
void channel_reply(struct channel *channel, Phlwire__Reply *reply, const int *fds, size_t fd_count);

/* Reports the failure of a request that wanted no reply. */
void channel_refuse(struct channel *channel, const struct error *error);

/*
 * Tells the client that the outcome behind a handle is final, by writing the handle's slot. It also
 * queues an event if the client has armed the slot or has no rings. It returns true in that case,
 * and the caller must then call channel_flush().
 */
bool channel_settled(struct channel *channel, uint64_t handle, struct outcome *outcome);
void channel_flush(struct channel *channel);

/* Tells the client how many of its jobs have finished. */
void channel_progress(struct channel *channel, uint64_t finished);

/* Logs and sends a fatal error, and has the event loop end the session. */
void channel_fail(struct channel *channel, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sends a fatal error on a socket that has no channel. */
void channel_send_refusal(int socket, const struct error *error);
