/*
 * Requests with bulk work (base/offload.h). The session's later requests wait for it, so they still
 * take effect in order, and the event loop serves other sessions meanwhile.
 */
#pragma once

#include "daemon/server/requests/call.h"

struct bulk_call {
    /* Does the work, on any thread. It uses neither the call nor the session. */
    void (*run)(struct bulk_call *bulk);
    /* Follows on the event loop, and returns the call's error. The session may be NULL by then. */
    struct error *(*conclude)(struct bulk_call *bulk);
    struct call *call;
    struct workqueue_item item;
};

/*
 * Does work on `size` bytes, at once if they are few and otherwise on a bulk thread. The handler
 * returns what this returns. `bulk` lives in the call's arena. Its functions must not use the
 * request, which may have been freed.
 */
MUST_USE struct error *call_do_bulk(struct call *call, struct bulk_call *bulk, size_t size);
