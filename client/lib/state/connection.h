/*
 * The state of a connection, on which all higher folders work.
 *
 * One lock guards all of it. Every function of the library that takes a connection runs under that
 * lock, unless it is public or says otherwise. A function that "may unlock" lets other threads in,
 * so its caller must look a handle up again afterwards unless no other thread can know it.
 *
 * Any thread may read the socket under the lock, without blocking, and it applies all the events
 * that it read. A thread that waits sleeps in a wait queue (sleepers.h), and whoever changes the
 * condition behind that queue wakes it. Sending can also read events, so a thread checks its
 * condition after its last send and before it sleeps.
 */
#pragma once

#include "client/lib/state/callback_queue.h"
#include "client/lib/state/flush_list.h"
#include "client/lib/state/handle.h"
#include "client/lib/state/sleepers.h"
#include "proto/address.h"
#include "proto/frame.h"

#include <pthread.h>
#include <sys/queue.h>

enum {
    WAITER_QUEUES = 1024 /* slots are dense, so threads that wait for different ones seldom meet */
};

/* A request that waits for its Reply. It lives on the stack of the thread that sent it. */
struct call {
    TAILQ_ENTRY(call) link; /* until it has its answer */
    const Phlwire__Request *request;
    Phlwire__Event *answer;
    struct wait_queue sender;
};

struct limits {
    uint64_t frame, args, accesses, after, members, parts;
    int64_t jobs;
};

struct phl_connection {
    pthread_mutex_t *lock; /* the registry's, so that it outlasts the connection */
    struct handle_table handles;
    struct outcome_slot *slots; /* in `shared`, or private and filled from Settled events */
    struct limits limits;
    uint32_t version;   /* of the protocol */
    bool lost;          /* for good; `lost_reason` says why */
    bool needs_barrier; /* the daemon holds jobs back until a flush */
    bool is_interruptible;

    struct session_memory *shared; /* NULL without rings */
    size_t mapped_size;            /* of that, or else of the slots */
    uint64_t tail;                 /* equal to the shared one */
    uint64_t head;                 /* as last read */
    uint64_t announced;            /* the last ring position that went by socket */
    uint64_t flushed;              /* the tail at the last flush */

    uint64_t jobs;     /* added to the session, as far as the library knows */
    uint64_t finished; /* as last reported; it can be ahead of `jobs` until a Reply comes */
    uint64_t awaited;  /* the count of an Await that has had no Progress yet, or 0 */
    int64_t high_water;
    size_t leases; /* handles with HANDLE_LEASE */

    int socket;
    struct byte_queue output; /* empty whenever the lock is free */
    struct frame_reader reader;
    uint64_t serial;
    TAILQ_HEAD(, call) calls;    /* oldest first, which is how most are answered */
    size_t uncounted_calls;      /* how many of those may add jobs that `jobs` lacks so far */
    bool unflushed;              /* a request went by socket after the last flush */
    Phlwire__Event *async_error; /* the first failure of a request without a serial */
    int64_t socket_checked_at;   /* when a poll last looked at the socket */

    struct sleepers sleepers;
    struct wait_queue submitters; /* at the high-water mark; the key is the `finished` needed */
    struct wait_queue finishers;  /* in phl_finish() */
    struct wait_queue dispatchers;
    struct wait_queue waiters[WAITER_QUEUES]; /* by a handle's slot; the key is its bits */

    struct callback_queue ready;
    size_t callbacks; /* registered callbacks that have not returned */

    struct flush_list flushes;

    int store;
    size_t store_size;
    void *store_views[2]; /* read-only and writable, each mapped when first needed */

    int fatal; /* the code with which the daemon ended the session, or 0 */
    char path[SOCKET_PATH_MAX + 1];
    char lost_reason[ERROR_MESSAGE_MAX];
};

/*
 * Marks the connection as lost, fails every pending outcome and wakes all sleepers. The message
 * becomes the error of each later call. It does nothing if the connection is lost already.
 */
__attribute__((format(printf, 2, 3))) void connection_lose(phl_connection *connection,
                                                           const char *format, ...);

/* Calls connection_lose() for a negative errno. `doing` names the activity, as in "sending". */
void connection_break(phl_connection *connection, const char *doing, int code);

/* Returns 0, or sets the last error and returns -ECONNRESET if the connection is lost. */
static inline int connection_check(const phl_connection *connection)
{
    return connection->lost ? FAIL(-ECONNRESET, "%s", connection->lost_reason) : 0;
}

static inline struct outcome_slot *connection_slot(const phl_connection *connection, uint64_t bits)
{
    return &connection->slots[handle_slot(bits)];
}

/*
 * Returns the state of an outcome or a buffer. The load is sequentially consistent, so after
 * wait_arm() either it sees a final state or the daemon sees the armed slot.
 */
static inline int connection_state_of(const phl_connection *connection, const struct handle *handle)
{
    struct outcome_slot *slot = connection_slot(connection, handle->bits);
    if (handle->flags & HANDLE_LOST)
        return PHL_ERROR;
    return atomic_load(&slot->handle) == handle->bits ? (int)slot->state : PHL_PENDING;
}

/* Returns the queue in which threads sleep on that handle. */
static inline struct wait_queue *connection_waiters(phl_connection *connection, uint64_t bits)
{
    return &connection->waiters[handle_slot(bits) % WAITER_QUEUES];
}

/* Wakes the threads that wait for a handle which is final or has been freed. */
static inline void connection_wake_waiters(phl_connection *connection, struct handle *handle)
{
    if (!(handle->flags & HANDLE_AWAITED))
        return;
    handle->flags &= ~HANDLE_AWAITED;
    sleepers_wake_key(&connection->sleepers, connection_waiters(connection, handle->bits),
                      handle->bits);
}

/* Wakes the threads that wait for a handle which is final, and queues its callbacks. */
static inline void connection_settle(phl_connection *connection, struct handle *handle)
{
    connection_wake_waiters(connection, handle);
    if (!handle->callbacks)
        return;
    for (size_t added = callback_queue_add(&connection->ready, handle); added > 0; added--)
        sleepers_wake_first(&connection->sleepers, &connection->dispatchers);
}

/*
 * Records that the program has a buffer or an external that jobs may be waiting for. While there is
 * such a lease, no thread waits at the high-water mark, because the backlog might never shrink.
 */
static inline void connection_begin_lease(phl_connection *connection, struct handle *handle)
{
    handle->flags |= HANDLE_LEASE;
    if (connection->leases++ == 0)
        sleepers_wake_all(&connection->sleepers, &connection->submitters);
}

/* Ends the handle's lease. It does nothing if the handle has none. */
static inline void connection_end_lease(phl_connection *connection, struct handle *handle)
{
    if (handle->flags & HANDLE_LEASE)
        connection->leases--;
    handle->flags &= ~HANDLE_LEASE;
}
