/* Requests that go by socket. Each follows all that the ring holds. */
#pragma once

#include "client/lib/state/connection.h"

/* A pointer to a request that lasts to the end of the block, as in REQUEST(CANCEL, cancel, &m). */
#define REQUEST(NAME, field, message)                                                              \
    (&(Phlwire__Request){.base = PROTOBUF_C_MESSAGE_INIT(&phlwire__request__descriptor),           \
                         .body_case = PHLWIRE__REQUEST__BODY_##NAME,                               \
                         .field = (message)})
#define EMPTY_REQUEST(NAME, field) REQUEST(NAME, field, &(Phlwire__Empty)PHLWIRE__EMPTY__INIT)

/* Sends a request that has no Reply. It keeps the lock, but may apply events. */
int request_send(phl_connection *connection, Phlwire__Request *request);

/*
 * Sends a request, with a descriptor unless `fd` is -1, and waits for the Reply, so it may unlock.
 * Returns the Reply's error. On success the caller owns *answer, unless `answer` is NULL. Past the
 * deadline the connection is lost.
 */
int request_exchange(phl_connection *connection, Phlwire__Request *request, int fd,
                     int64_t deadline, Phlwire__Event **answer);

/* The same with no descriptor and no deadline. */
int request_call(phl_connection *connection, Phlwire__Request *request, Phlwire__Event **answer);

/* The same where only Reply.number matters. `number` may be NULL. */
int request_number(phl_connection *connection, Phlwire__Request *request, uint64_t *number);

/*
 * The same for a request that makes a handle, whose bits go in *field before it is sent. If the
 * request fails, the handle is freed.
 */
int request_make(phl_connection *connection, Phlwire__Request *request, enum handle_kind kind,
                 uint64_t *field, uint64_t *number);

/* The same for an outcome, which is not made if `outcome` is NULL. */
int request_outcome(phl_connection *connection, Phlwire__Request *request, uint64_t *field,
                    phl_outcome *outcome);

/* Flushes if anything was sent since the last flush. A failure shows as the connection's loss. */
void request_flush_if_needed(phl_connection *connection);

/* Lets the debug scheduler run, before the program looks at anything. May unlock. */
static inline void request_debug_barrier(phl_connection *connection)
{
    if (connection->needs_barrier)
        request_flush_if_needed(connection);
}

/* Says that the daemon's Reply lacks what was asked for, and frees it. */
static inline int answer_incomplete(Phlwire__Event *answer)
{
    frame_message_free(&answer->base);
    return FAIL(-EPROTO, "the daemon's reply lacks what was asked for");
}
