/*
 * Decides which sessions' rings the workers poll. It is the executor's ingress.
 *
 * A doorbell adds a session, and workers then take the sessions in turn. While there are any, the
 * event loop ticks every 4 ms. The tick removes each session that has been quiet since the last
 * one, and admits from each ring that no worker has had time for. All sessions are also removed
 * when the workers go to sleep. So idle sessions cost nothing.
 *
 * To remove a session, the poller clears the shared word `polled` and then looks at the tail once
 * more. The client moves the tail and then reads that word, and rings the doorbell if it is clear.
 * Both use sequential consistency, so at least one sees the other.
 */
#pragma once

#include "daemon/runtime/sched/executor.h"
#include "daemon/server/session/session.h"

struct ring_poller {
    struct ingress ingress;
    struct event *tick;
    struct event *went_idle; /* made active for the ingress's callback of that name */
    atomic_size_t count;
    alignas(128) struct lock lock; /* guards the list */
    TAILQ_HEAD(, session) polled;
};

/* NULL without memory. `went_idle` stays the caller's. */
struct ring_poller *ring_poller_new(struct event_base *loop, struct event *went_idle);
void ring_poller_free(struct ring_poller *poller);

/* On the event loop: begins to poll the session's ring, unless it does so already. */
void ring_poller_add(struct ring_poller *poller, struct session *session);

/* On the event loop. Afterwards no worker begins a batch from that session. */
void ring_poller_remove(struct ring_poller *poller, struct session *session);
