/* phl_finish(): waits for all jobs of the session, and reports the first unseen error. */
#include "client/lib/job/backlog.h"
#include "client/lib/job/file_flush.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/request.h"

static int take_error(phl_connection *connection, phl_error **error)
{
    Phlwire__Event *answer;
    int state = request_call(connection, EMPTY_REQUEST(TAKE_ERROR, take_error), &answer);
    if (state < 0)
        return state;
    Phlwire__Event *async_error = connection->async_error;
    connection->async_error = NULL;
    const Phlwire__Error *first = async_error ? async_error->reply->error : answer->reply->unseen;
    state = first ? PHL_ERROR : PHL_DONE;
    if (first)
        error_set_from_wire(first);
    if (first && error && error_new(first, error) < 0)
        state = -ENOMEM;
    frame_message_free((ProtobufCMessage *)async_error);
    frame_message_free(&answer->base);
    return state;
}

int phl_finish(phl_connection *connection, int64_t timeout, phl_error **error)
{
    if (error)
        *error = NULL;
    AUTO_UNLOCK phl_connection *locked = NULL;
    int state = connection_lock(connection, &locked);
    if (state == 0)
        state = file_flush_all(locked);
    if (state < 0)
        return state;
    state = backlog_wait_until_empty(locked, timeout);
    return state == PHL_DONE ? take_error(locked, error) : state;
}
