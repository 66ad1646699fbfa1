/*
 * Reads one session's ring (proto/ring.h) and admits its records, in batches of up to 32 under the
 * user's lock. Workers do that, and so do the event loop and the user's thread.
 *
 * The client can write all of the shared memory. So the daemon keeps its own copy of the head, and
 * copies a record out before it checks it. Anything malformed ends that one session.
 */
#pragma once

#include "daemon/server/session/session.h"

/* The second half of a handshake in proto/ring.h, so the load is sequentially consistent. */
static inline bool ring_has_records(struct session *session)
{
    return atomic_load(&session->channel.memory->tail) !=
               atomic_load_explicit(&session->head, memory_order_relaxed) &&
           !channel_is_silent(&session->channel);
}

/* Admits one batch, and drops the user's lock, which the caller has taken. */
void ring_admit_batch(struct session *session);

/*
 * Takes the user's lock and admits one batch, up to `position`. Returns whether more records come
 * before that position. It also waits for the batches that other threads have begun.
 */
bool ring_admit_some(struct session *session, uint64_t position);

/* Admits all that the ring holds when it is called. */
void ring_admit_all(struct session *session);
