/*
 * Requests that go by socket. The daemon handles each after all the records that were in the ring
 * before it. Functions that return an int return 0 or a negative errno.
 */
#pragma once

#include "client/lib/state/connection.h"

/* A pointer to a request that lasts to the end of the block, as in REQUEST(CANCEL, cancel, &m). */
#define REQUEST(NAME, field, message)                                                              \
    (&(Phlwire__Request){.base = PROTOBUF_C_MESSAGE_INIT(&phlwire__request__descriptor),           \
                         .body_case = PHLWIRE__REQUEST__BODY_##NAME,                               \
                         .field = (message)})
#define EMPTY_REQUEST(NAME, field) REQUEST(NAME, field, &(Phlwire__Empty)PHLWIRE__EMPTY__INIT)

/* Sends a request that has no Reply. It never unlocks, but may apply events. */
int request_send(phl_connection *connection, Phlwire__Request *request);

/*
 * Sends a request and waits for the Reply, so it may unlock. `fd` goes with it unless it is -1, and
 * stays the caller's. Returns the Reply's error. On success the caller frees *answer, unless
 * `answer` is NULL. If the deadline passes first, the connection is lost.
 */
int request_exchange(phl_connection *connection, Phlwire__Request *request, int fd,
                     int64_t deadline, Phlwire__Event **answer);

/* Like request_exchange(), with no descriptor and no deadline. */
int request_call(phl_connection *connection, Phlwire__Request *request, Phlwire__Event **answer);

/* Like request_call(), but stores only Reply.number. `number` may be NULL. */
int request_number(phl_connection *connection, Phlwire__Request *request, uint64_t *number);

/*
 * Like request_number(), for a request that makes a handle. It allocates the handle and stores its
 * bits in *field, which is a part of the request. If the request fails, the handle is freed.
 */
int request_make(phl_connection *connection, Phlwire__Request *request, enum handle_kind kind,
                 uint64_t *field, uint64_t *number);

/* Like request_make(), for an outcome. If `outcome` is NULL, no handle is made. */
int request_outcome(phl_connection *connection, Phlwire__Request *request, uint64_t *field,
                    phl_outcome *outcome);

/*
 * Sends a Flush and waits for it, if anything was sent since the last one. If that fails, the
 * connection is lost.
 */
void request_flush_if_needed(phl_connection *connection);

/*
 * Under the debug scheduler, jobs run only during a Flush. This sends one, and comes before the
 * program sees any state. With other schedulers it does nothing. May unlock.
 */
static inline void request_debug_barrier(phl_connection *connection)
{
    if (connection->needs_barrier)
        request_flush_if_needed(connection);
}

/* Frees a Reply that lacks what was asked for, sets the last error and returns -EPROTO. */
static inline int answer_incomplete(Phlwire__Event *answer)
{
    frame_message_free(&answer->base);
    return FAIL(-EPROTO, "the daemon's reply lacks what was asked for");
}
