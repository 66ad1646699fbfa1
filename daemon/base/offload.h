/*
 * How long work leaves the daemon's event loop, which all users share. On any other thread, and in
 * a host, nothing is offloaded.
 *
 * A cancel or the end of one outcome can spread through all that its user has, so its cost is not
 * known ahead. For a *large* user, one with many jobs or much bookkeeping, such work therefore runs
 * on a thread of that user. The server implements struct offloader.
 */
#pragma once

#include "daemon/base/worklist.h"

#include <stdint.h>
#include <sys/queue.h>

/*
 * *Bulk work* allocates, zeroes or moves so many bytes of a store that neither the event loop nor a
 * worker should wait for it. The service `start_bulk` passes it to the user's bulk threads.
 */
enum {
    BULK_BYTES = 2 << 20,      /* about a millisecond */
    BULK_BYTES_PER_ROW = 1024, /* what a row of a tile costs besides its bytes */
};

/* Work for one of the server's work queues. */
struct workqueue_item {
    void (*run)(struct workqueue_item *item);  /* runs on the queue's thread; may be NULL */
    void (*done)(struct workqueue_item *item); /* runs next, on the event loop; may free it */
    STAILQ_ENTRY(workqueue_item) link;
};

struct offloader {
    bool (*is_large)(struct offloader *offloader, uint32_t uid);
    void (*to_user)(struct offloader *offloader, uint32_t uid, struct work *work);
    void (*to_loader)(struct offloader *offloader, struct work *work);
};

/* NULL on all threads but the event loop's. */
extern _Thread_local struct offloader *offloader;

/* Whether this is the event loop, and that user is large. */
static inline bool offload_is_needed(uint32_t uid)
{
    return offloader && offloader->is_large(offloader, uid);
}

/*
 * Passes work to the user's thread, if offload_is_needed() has returned true. That thread may end
 * jobs, and runs its worklist afterwards.
 */
static inline void offload(uint32_t uid, struct work *work)
{
    offloader->to_user(offloader, uid, work);
}

/*
 * Passes work that runs a trusted plugin's code to the loader thread. Returns false if this is not
 * the event loop, and the caller must then do the work itself.
 */
static inline bool offload_to_loader(struct work *work)
{
    if (offloader)
        offloader->to_loader(offloader, work);
    return offloader;
}
