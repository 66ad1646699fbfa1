/*
 * The way out to one client: its socket, and its shared memory if it has rings. Any thread may
 * send. What the socket does not take at once is left for the event loop.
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
    atomic_size_t handle_slots;    /* a client that does not read may be owed an event for each */

    pthread_mutex_t mutex; /* guards the rest */
    struct event *writable;
    bool blocked; /* that event is pending */
    struct byte_queue output;
    struct backlog backlog;
};

/* Takes over the socket unless it fails. False without memory. */
bool channel_init(struct channel *channel, struct event_base *loop, int socket, uint32_t pid,
                  struct event *wakeup, struct budget *budget);

/* Sends what it still can, and gives the socket to the caller. Only on the event loop. */
int channel_close(struct channel *channel);

/*
 * For one that is silent, from any thread, once no other uses the shared memory. The pointer stays,
 * and only says that there were rings.
 */
void channel_unmap(struct channel *channel);

/* After channel_close(), once no other thread uses it. */
void channel_deinit(struct channel *channel);

/* As many slots as are wanted, or as fit under `ulimit -v` and `ulimit -f`. */
size_t channel_max_slots(size_t wanted);

/* Makes the shared memory. Returns its descriptor, which the caller closes, or -1. */
int channel_share(struct channel *channel, size_t slots, struct error **error);

static inline bool channel_is_silent(struct channel *channel)
{
    return atomic_load_explicit(&channel->silent, memory_order_relaxed);
}

/* Descriptors may only go with the first event. The caller keeps them. */
void channel_reply(struct channel *channel, Phlwire__Reply *reply, const int *fds, size_t fd_count);

/* Reports the failure of a request that wanted no reply. */
void channel_refuse(struct channel *channel, const struct error *error);

/* Tells that the outcome behind a handle is final. True if that waits for channel_flush(). */
bool channel_settled(struct channel *channel, uint64_t handle, struct outcome *outcome);
void channel_flush(struct channel *channel);

void channel_progress(struct channel *channel, uint64_t finished);

/* Logs and sends a fatal error, and has the event loop end the session. */
void channel_fail(struct channel *channel, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sends a fatal error on a socket that has no channel. */
void channel_send_refusal(int socket, const struct error *error);
