/*
 * Requests with bulk work (base/offload.h). The session's later requests wait for it, so they still
 * take effect in order, and the event loop serves other sessions meanwhile.
 */
#pragma once

#include "daemon/server/requests/call.h"

struct bulk_call {
    /* On any thread. It uses neither the call nor the session. */
    void (*run)(struct bulk_call *bulk);
    /* Then on the event loop, as a handler would. The call's session may be NULL by now. */
    struct error *(*conclude)(struct bulk_call *bulk);
    struct call *call;
    struct workqueue_item item;
};

/*
 * Does work on `size` bytes, at once or later, and returns what its handler should. `bulk` lives in
 * the call's arena. The request has gone by the time that work is done later.
 */
MUST_USE struct error *call_do_bulk(struct call *call, struct bulk_call *bulk, size_t size);
