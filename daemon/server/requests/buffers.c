/* Requests on a buffer that the client has been granted. */
#include "daemon/runtime/value/contents.h"
#include "daemon/server/requests/call_bulk.h"
#include "daemon/server/requests/route.h"

#include <errno.h>
#include <inttypes.h>

enum {
    READ_MAX = 1 << 20
};

typedef struct error *buffer_action(struct call *call, struct lease *lease);

/*
 * Finds a buffer that has been granted, and locks its lease. That lock keeps out a release from the
 * ring, and unlike the user's lock it lets other requests go on.
 */
static struct error *lock_buffer(struct call *call, uint64_t bits, struct lease **lease)
{
    session_lock(call->session);
    *lease = handles_buffer(call->handles, bits);
    if (*lease)
        lock_take(&(*lease)->lock);
    user_unlock(call->session->owner.user);
    if (!*lease)
        return call_stale("buffer");
    if (outcome_state(&(*lease)->future.outcome) == PHL_DONE)
        return NULL;
    lock_drop(&(*lease)->lock);
    return error_new(-EBADF, "the buffer has not been granted");
}

static struct error *with_buffer(struct call *call, uint64_t bits, buffer_action *action)
{
    struct lease *lease;
    struct error *error = lock_buffer(call, bits, &lease);
    if (error)
        return error;
    error = action(call, lease);
    lock_drop(&lease->lock);
    return error;
}

static struct error *check_range(const struct lease *lease, uint64_t offset, uint64_t size)
{
    size_t held = buffer_size(&lease->buffer);
    if (offset <= held && size <= held - offset)
        return NULL;
    return error_new(-ERANGE, "%" PRIu64 " bytes at %" PRIu64 " do not lie in a buffer of %zu",
                     size, offset, held);
}

struct resizing {
    struct bulk_call bulk;
    struct lease *lease; /* pinned */
    size_t size;
    struct error *error;
    uint64_t view[4];
};

static void resize(struct bulk_call *bulk)
{
    struct resizing *resizing = container_of(bulk, struct resizing, bulk);
    resizing->error = buffer_resize(&resizing->lease->buffer, resizing->size);
    lease_view(resizing->lease, resizing->view);
    lease_unpin(resizing->lease); /* here, since a release may pass through many jobs */
}

static struct error *conclude_resizing(struct bulk_call *bulk)
{
    struct resizing *resizing = container_of(bulk, struct resizing, bulk);
    if (!resizing->error)
        call_reply_view(bulk->call, resizing->view);
    return resizing->error;
}

static struct error *copy_out(struct call *call, struct lease *lease)
{
    const Phlwire__BufferRead *read = call->request->buffer_read;
    if (read->size > READ_MAX)
        return error_new(-E2BIG, "one read is limited to %d bytes", READ_MAX);
    struct error *error = check_range(lease, read->offset, read->size);
    if (error)
        return error;
    void *data = call_alloc(call, read->size);
    if (!data)
        return error_no_memory();
    buffer_read(&lease->buffer, read->offset, data, read->size);
    call->reply.data = (ProtobufCBinaryData){read->size, data};
    return NULL;
}

static struct error *copy_in(struct call *call, struct lease *lease)
{
    const Phlwire__BufferWrite *write = call->request->buffer_write;
    if (buffer_right(&lease->buffer) == PHL_READ)
        return error_new(-EPERM, "the buffer may only be read");
    struct error *error = check_range(lease, write->offset, write->data.len);
    if (!error)
        buffer_write(&lease->buffer, write->offset, write->data.data, write->data.len);
    return error;
}

static struct error *serve_buffer_resize(struct call *call)
{
    const Phlwire__BufferResize *request = call->request->buffer_resize;
    struct resizing *resizing = call_alloc(call, sizeof *resizing);
    if (!resizing)
        return error_no_memory();
    struct lease *lease;
    struct error *error = lock_buffer(call, request->buffer, &lease);
    if (error)
        return error;
    lease_pin(lease);
    lock_drop(&lease->lock);
    *resizing = (struct resizing){.bulk = {.run = resize, .conclude = conclude_resizing},
                                  .lease = lease,
                                  .size = request->size};
    return call_do_bulk(call, &resizing->bulk, buffer_resize_cost(&lease->buffer, request->size));
}

static struct error *serve_buffer_read(struct call *call)
{
    return with_buffer(call, call->request->buffer_read->buffer, copy_out);
}

static struct error *serve_buffer_write(struct call *call)
{
    return with_buffer(call, call->request->buffer_write->buffer, copy_in);
}

const struct route buffer_routes[] = {
    ROUTE(BUFFER_RESIZE, serve_buffer_resize, ROUTE_TAKES_LOCK),
    ROUTE(BUFFER_READ, serve_buffer_read, ROUTE_ANY_THREAD),
    ROUTE(BUFFER_WRITE, serve_buffer_write, ROUTE_ANY_THREAD),
    {0},
};
