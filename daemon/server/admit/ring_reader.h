/* Reading one session's ring. What is wrong in it ends the session. */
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
 * Takes the lock and admits one batch, up to `position`. Returns whether more comes before that.
 * It also waits for the batches that other threads have begun.
 */
bool ring_admit_some(struct session *session, uint64_t position);

/* Admits all that the ring holds when it is called. */
void ring_admit_all(struct session *session);
