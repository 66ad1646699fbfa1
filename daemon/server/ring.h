/* Reading one session's ring. What is wrong in it ends the session. */
#pragma once

#include "daemon/server/session.h"

/* The second half of a handshake in proto/ring.h, so the load is sequentially consistent. */
static inline bool ring_has_records(struct session *session)
{
    return atomic_load(&session->channel.memory->tail) !=
               atomic_load_explicit(&session->head, memory_order_relaxed) &&
           !channel_is_silent(&session->channel);
}

/* Admits one batch, and drops the domain's lock, which the caller has taken. */
void ring_admit_batch(struct session *session);

/* These take the lock for each batch. The second admits what the ring holds when it is called. */
void ring_admit_until(struct session *session, uint64_t position);
void ring_admit_all(struct session *session);

/* Waits for the batches that other threads have begun. */
void ring_await_batches(struct session *session);
