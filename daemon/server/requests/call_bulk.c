#include "daemon/server/requests/call_bulk.h"

static void run(struct workqueue_item *item)
{
    struct bulk_call *bulk = container_of(item, struct bulk_call, item);
    bulk->run(bulk);
}

static void conclude(struct deferred_reply *deferred)
{
    struct call *call = container_of(deferred, struct call, deferred);
    error_replace(&call->error, call->bulk->conclude(call->bulk));
    defer_run();
    /* Binding a name may have left its watches to the user's thread, and they come first. */
    if (call->session && workqueue_has_work(&call->session->account->thread))
        call->then = call_keep_error;
    call_complete_one(call);
}

static void done(struct workqueue_item *item)
{
    struct call *call = container_of(item, struct bulk_call, item)->call;
    if (call->session)
        session_await_lock(call->session, conclude);
    else
        conclude(&call->deferred); /* only to free what it has made */
}

struct error *call_do_bulk(struct call *call, struct bulk_call *bulk, size_t size)
{
    struct account *account = call->session->account;
    bulk->call = call;
    bulk->item = (struct workqueue_item){.run = run, .done = done};
    if (size >= BULK_BYTES && size <= store_capacity(account->store) &&
        account_start_bulk(account, &bulk->item, size)) {
        call->bulk = bulk;
        call->pending++;
        call->deferred.outlasts_process = true;
        return NULL;
    }
    bulk->run(bulk);
    return bulk->conclude(bulk);
}
