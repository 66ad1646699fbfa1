#include "daemon/server/call_bulk.h"

static void run(struct bulk_work *work)
{
    struct bulk_call *bulk = container_of(work, struct bulk_call, work);
    bulk->run(bulk);
}

static int conclude(struct call *call)
{
    int code = call->bulk->conclude(call->bulk);
    defer_run();
    return code;
}

static void done(struct bulk_work *work)
{
    struct call *call = container_of(work, struct bulk_call, work)->call;
    if (!call->session) /* it has no `then`, but what it made must go */
        conclude(call);
    call_answered(call);
}

int call_do_bulk(struct call *call, struct bulk_call *bulk, size_t size)
{
    struct user *user = call->session->user;
    bulk->call = call;
    bulk->work = (struct bulk_work){.run = run, .done = done};
    if (size <= store_capacity(user->store) && bulk_is_needed(&user->bulk, size) &&
        bulk_start(&user->bulk, &bulk->work)) {
        call->bulk = bulk;
        call->then = conclude;
        call->questions++;
        call->errand.outlasts_process = true;
        return 0;
    }
    bulk->run(bulk);
    return bulk->conclude(bulk);
}
