#include "client/lib/value/buffer.h"

#include "client/lib/base/check.h"
#include "client/lib/base/mapping.h"
#include "client/lib/outcome/wait.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/release.h"
#include "client/lib/transport/request.h"
#include "client/lib/transport/ring.h"

#include <sys/mman.h>

int store_map(phl_connection *connection, bool writable)
{
    if (connection->store_views[writable])
        return 0;
    int error = mapping_new(connection->store, connection->store_size,
                            writable ? PROT_READ | PROT_WRITE : PROT_READ, "the store",
                            &connection->store_views[writable]);
    if (error == 0)
        sparse_map_shield(connection->store_views[writable]);
    return error;
}

static int send_acquire(phl_connection *connection, const struct record_acquire *record)
{
    if (!connection->shared) {
        Phlwire__Acquire acquire = PHLWIRE__ACQUIRE__INIT;
        acquire.value = record->value;
        acquire.mode = (uint32_t)record->mode;
        acquire.buffer = record->buffer;
        acquire.outcome = record->outcome;
        return request_send(connection, REQUEST(ACQUIRE, acquire, &acquire));
    }
    int error = ring_reserve(connection, sizeof *record);
    if (error < 0)
        return error;
    memcpy(ring_record(connection), record, sizeof *record);
    ring_publish(connection, sizeof *record);
    return 0;
}

int buffer_acquire(phl_connection *connection, phl_value value, uint32_t mode, uint64_t *buffer,
                   phl_outcome *outcome)
{
    struct handle_table *handles = &connection->handles;
    struct record_acquire record = {{sizeof record, RECORD_ACQUIRE}, value.bits, 0, 0, mode};
    bool writes = (mode & PHL_RIGHT_MASK) != PHL_READ;
    int error = store_map(connection, writes);
    if (error == 0)
        error = handle_new(handles, KIND_BUFFER, &record.buffer);
    if (error == 0 && outcome)
        error = handle_new(handles, KIND_OUTCOME, &record.outcome);
    if (error == 0)
        error = send_acquire(connection, &record);
    if (error < 0) {
        handle_free(handles, record.outcome);
        handle_free(handles, record.buffer);
        return error;
    }
    if (writes)
        handle_at(handles, record.buffer)->flags |= HANDLE_WRITES;
    if (outcome) {
        handle_at(handles, record.outcome)->flags |= HANDLE_ACQUIRED;
        outcome->bits = record.outcome;
    }
    *buffer = record.buffer;
    return 0;
}

int buffer_await(phl_connection *connection, uint64_t buffer, int64_t timeout,
                 struct buffer_view *view)
{
    int state = wait_for(connection, buffer, KIND_BUFFER, timeout);
    if (state == PHL_PENDING)
        return FAIL(-EAGAIN, "the buffer has not been granted yet");
    if (state != PHL_DONE)
        return state < 0 ? state : wait_failure(connection, buffer);
    memcpy(view, connection_slot(connection, buffer)->result, sizeof *view);
    return 0;
}

int buffer_resize(phl_connection *connection, uint64_t buffer, size_t size,
                  struct buffer_view *view)
{
    Phlwire__BufferResize resize = PHLWIRE__BUFFER_RESIZE__INIT;
    resize.buffer = buffer;
    resize.size = size;
    Phlwire__Event *answer;
    int error = request_call(connection, REQUEST(BUFFER_RESIZE, buffer_resize, &resize), &answer);
    if (error < 0)
        return error;
    const Phlwire__View *wire = answer->reply->view;
    if (!wire)
        return answer_incomplete(answer);
    *view = (struct buffer_view){wire->offset, wire->size, wire->rows, wire->stride};
    frame_message_free(&answer->base);
    /* The daemon writes a slot once, so from the grant on it is the library's to keep current. */
    error = handle_check(&connection->handles, buffer, KIND_BUFFER);
    if (error == 0)
        memcpy(connection_slot(connection, buffer)->result, view, sizeof *view);
    return error;
}

int buffer_release(phl_connection *connection, uint64_t buffer, Phlwire__Error *failure)
{
    int error = release_handle(connection, handle_at(&connection->handles, buffer), failure);
    /* A thread or a callback may be next in the queue, and its grant needs no worker. */
    if (connection->sleepers.reader || connection->callbacks)
        ring_doorbell_if_needed(connection);
    return error;
}

int phl_acquire(phl_value value, uint32_t mode, phl_buffer *buffer, phl_outcome *outcome)
{
    if (!buffer)
        return FAIL_NULL("the new buffer");
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(value.bits, KIND_VALUE, &locked);
    if (error == 0)
        error = buffer_acquire(locked, value, mode, &buffer->bits, outcome);
    if (error == 0)
        connection_begin_lease(locked, handle_at(&locked->handles, buffer->bits));
    return error;
}

static int lock_granted(phl_buffer buffer, int64_t timeout, phl_connection **locked,
                        struct buffer_view *view)
{
    int error = connection_lock_by_handle(buffer.bits, KIND_BUFFER, locked);
    return error < 0 ? error : buffer_await(*locked, buffer.bits, timeout, view);
}

static void *expose_data(phl_connection *connection, phl_buffer buffer, uint64_t offset)
{
    struct handle *handle = handle_at(&connection->handles, buffer.bits);
    handle->flags |= HANDLE_USED;
    return store_at(connection, handle->flags & HANDLE_WRITES, offset);
}

int phl_buffer_map(phl_buffer buffer, int64_t timeout, void **data, size_t *size)
{
    if (!data)
        return FAIL_NULL("the buffer's data");
    AUTO_UNLOCK phl_connection *locked = NULL;
    struct buffer_view view = {0};
    int error = lock_granted(buffer, timeout, &locked, &view);
    *data = error < 0 ? NULL : expose_data(locked, buffer, view.offset);
    if (size)
        *size = view.size;
    return error;
}

int phl_buffer_shape(phl_buffer buffer, size_t *rows, size_t *stride)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    struct buffer_view view = {0};
    int error = lock_granted(buffer, 0, &locked, &view);
    if (error == 0 && rows)
        *rows = view.rows;
    if (error == 0 && stride)
        *stride = view.stride;
    return error;
}

int phl_buffer_resize(phl_buffer buffer, size_t size, void **data)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    struct buffer_view view = {0};
    int error = lock_granted(buffer, PHL_FOREVER, &locked, &view);
    if (error == 0)
        error = buffer_resize(locked, buffer.bits, size, &view);
    if (error == 0 && data)
        *data = expose_data(locked, buffer, view.offset);
    return error;
}

int phl_buffer_release(phl_buffer buffer)
{
    if (!buffer.bits)
        return 0;
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(buffer.bits, KIND_BUFFER, &locked);
    return error < 0 ? error : buffer_release(locked, buffer.bits, NULL);
}

int phl_buffer_fail(phl_buffer buffer, int code, const char *message)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(buffer.bits, KIND_BUFFER, &locked);
    if (error == 0)
        error = check_code(code);
    if (error < 0)
        return error;
    Phlwire__Error failure = error_to_wire(code, message);
    return buffer_release(locked, buffer.bits, &failure);
}
