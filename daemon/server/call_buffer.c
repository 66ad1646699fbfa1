/* Requests on a buffer that the client has been granted. */
#include "daemon/server/call.h"

#include <errno.h>
#include <inttypes.h>

enum {
    READ_MAX = 1 << 20
};

typedef int buffer_action(struct call *call, struct hold *hold);

void call_reply_view(struct call *call, const struct hold *hold)
{
    uint64_t view[4];
    hold_view(hold, view);
    call->reply.view = &call->view;
    phlwire__view__init(&call->view);
    call->view.offset = view[0];
    call->view.size = view[1];
    call->view.rows = view[2];
    call->view.stride = view[3];
}

/* The hold's own lock keeps a release from the ring out, and lets other requests go on. */
static int with_buffer(struct call *call, uint64_t bits, buffer_action *action)
{
    session_lock(call->session);
    struct hold *hold = handles_buffer(call->handles, bits);
    if (hold)
        lock_take(&hold->lock);
    pthread_mutex_unlock(&call->session->owner.domain->mutex);
    if (!hold)
        return call_stale(call, "buffer");
    int error = outcome_state(&hold->token.outcome) == PHL_DONE
                    ? action(call, hold)
                    : call_fail(call, -EBADF, "the buffer has not been granted");
    lock_drop(&hold->lock);
    return error;
}

static int check_range(struct call *call, const struct hold *hold, uint64_t offset, uint64_t size)
{
    size_t held = buffer_size(&hold->buffer);
    if (offset <= held && size <= held - offset)
        return 0;
    return call_fail(call, -ERANGE,
                     "%" PRIu64 " bytes at %" PRIu64 " do not lie in a buffer of %zu", size, offset,
                     held);
}

static int resize(struct call *call, struct hold *hold)
{
    int error = call_check(call, buffer_resize(&hold->buffer, call->request->buffer_resize->size));
    if (!error)
        call_reply_view(call, hold);
    return error;
}

static int copy_out(struct call *call, struct hold *hold)
{
    const Phlwire__BufferRead *read = call->request->buffer_read;
    if (read->size > READ_MAX)
        return call_fail(call, -E2BIG, "one read is limited to %d bytes", READ_MAX);
    int error = check_range(call, hold, read->offset, read->size);
    if (error)
        return error;
    void *data = call_alloc(call, read->size);
    if (!data)
        return -ENOMEM;
    buffer_read(&hold->buffer, read->offset, data, read->size);
    call->reply.data = (ProtobufCBinaryData){read->size, data};
    return 0;
}

static int copy_in(struct call *call, struct hold *hold)
{
    const Phlwire__BufferWrite *write = call->request->buffer_write;
    if (buffer_right(&hold->buffer) == PHL_READ)
        return call_fail(call, -EPERM, "the buffer may only be read");
    int error = check_range(call, hold, write->offset, write->data.len);
    if (!error)
        buffer_write(&hold->buffer, write->offset, write->data.data, write->data.len);
    return error;
}

int call_buffer_resize(struct call *call)
{
    return with_buffer(call, call->request->buffer_resize->buffer, resize);
}

int call_buffer_read(struct call *call)
{
    return with_buffer(call, call->request->buffer_read->buffer, copy_out);
}

int call_buffer_write(struct call *call)
{
    return with_buffer(call, call->request->buffer_write->buffer, copy_in);
}
