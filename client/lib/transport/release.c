#include "client/lib/transport/release.h"

#include "client/lib/state/registry.h"
#include "client/lib/transport/request.h"
#include "client/lib/transport/ring.h"

static int release_by_ring(phl_connection *connection, const struct handle *handle)
{
    int error = ring_reserve(connection, sizeof(struct record_release));
    if (error < 0)
        return error;
    struct record_release *record = ring_record(connection);
    *record = (struct record_release){
        .header = {sizeof *record, RECORD_RELEASE},
        .handle = handle->bits,
        .used = (handle->flags & HANDLE_USED) != 0,
    };
    ring_publish(connection, sizeof *record);
    return 0;
}

static int release_by_socket(phl_connection *connection, const struct handle *handle,
                             Phlwire__Error *failure)
{
    Phlwire__Release release = PHLWIRE__RELEASE__INIT;
    release.handle = handle->bits;
    release.used = (handle->flags & HANDLE_USED) != 0;
    release.error = failure;
    Phlwire__Request *request = REQUEST(RELEASE, release, &release);
    return failure ? request_call(connection, request, NULL) : request_send(connection, request);
}

int release_handle(phl_connection *connection, struct handle *handle, Phlwire__Error *failure)
{
    /*
     * From here on no thread finds the handle. Its slot is reused only after the release has been
     * sent.
     */
    handle->kind = KIND_NONE;
    connection_end_lease(connection, handle);
    connection_wake_waiters(connection, handle);
    int error = connection->shared && !failure ? release_by_ring(connection, handle)
                                               : release_by_socket(connection, handle, failure);
    /* Without the release, the daemon would keep the object for as long as the session lasts. */
    if (error == -ENOMEM)
        connection_break(connection, "freeing a handle", error);
    handle_free(&connection->handles, handle->bits);
    return error == -ECONNRESET ? 0 : error;
}

int release_bits(uint64_t bits, enum handle_kind kind)
{
    if (!bits)
        return 0;
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock_by_handle(bits, kind, &locked);
    return error < 0 ? error : release_handle(locked, handle_at(&locked->handles, bits), NULL);
}
