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
    Phlwire__Event *refusal = connection->refusal;
    connection->refusal = NULL;
    const Phlwire__Error *first = refusal ? refusal->reply->error : answer->reply->unseen;
    state = first ? PHL_ERROR : PHL_DONE;
    if (first)
        error_say_wire(first);
    if (first && error && error_new(first, error) < 0)
        state = -ENOMEM;
    frame_message_free((ProtobufCMessage *)refusal);
    frame_message_free(&answer->base);
    return state;
}

int phl_finish(phl_connection *connection, int64_t timeout, phl_error **error)
{
    if (error)
        *error = NULL;
    ENTERED phl_connection *entered = NULL;
    int state = connection_enter(connection, &entered);
    if (state == 0)
        state = flush_files(entered);
    if (state < 0)
        return state;
    state = backlog_wait_until_empty(entered, timeout);
    return state == PHL_DONE ? take_error(entered, error) : state;
}
