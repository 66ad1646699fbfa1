/*
 * How work leaves the daemon's event loop. On any other thread, and in a host, nothing is
 * offloaded.
 *
 * Whatever happens to one of a user's outcomes or values can pass through all that the user has. So
 * for a *large* user, who has much, it runs on a thread of that user (server/session/offloading.h).
 */
#pragma once

#include "daemon/base/worklist.h"

#include <stdint.h>
#include <sys/queue.h>

/*
 * *Bulk work* allocates, zeroes or moves so many bytes of a store that neither the event loop nor a
 * worker should wait for it. It goes to the user's bulk threads, by the services' `start_bulk`.
 */
enum {
    BULK_BYTES = 2 << 20,      /* about a millisecond */
    BULK_BYTES_PER_ROW = 1024, /* what a row of a tile costs besides its bytes */
};

/* For a thread of server/support/workqueue.h. */
struct workqueue_item {
    void (*run)(struct workqueue_item *item);  /* on the thread; may be NULL */
    void (*done)(struct workqueue_item *item); /* then on the event loop, which may free it */
    STAILQ_ENTRY(workqueue_item) link;
};

struct offloader {
    bool (*is_large)(struct offloader *offloader, uint32_t uid);
    void (*to_user)(struct offloader *offloader, uint32_t uid, struct work *work);
    void (*to_loader)(struct offloader *offloader, struct work *work);
};

/* NULL on all threads but the event loop's. */
extern _Thread_local struct offloader *offloader;

static inline bool offload_is_needed(uint32_t uid)
{
    return offloader && offloader->is_large(offloader, uid);
}

/* After offload_is_needed(). The user's thread may end jobs, and runs its worklist afterwards. */
static inline void offload(uint32_t uid, struct work *work)
{
    offloader->to_user(offloader, uid, work);
}

/* For work that runs a trusted plugin's code. False if the caller is to go on with it. */
static inline bool offload_to_loader(struct work *work)
{
    if (offloader)
        offloader->to_loader(offloader, work);
    return offloader;
}
