/*
 * The rings that are being polled. A doorbell puts a session here, and workers then take the
 * sessions in turn. A session leaves when it has been quiet for a tick, or when the workers go to
 * sleep, so idle sessions cost nothing. The same tick admits from a ring that no worker has had
 * time for. It runs only while some ring is polled.
 */
#pragma once

#include "daemon/runtime/sched/executor.h"
#include "daemon/server/session/session.h"

struct ring_poller {
    struct ingress ingress;
    struct event *tick;
    struct event *ran_dry; /* made active for the ingress's callback of that name */
    atomic_size_t count;
    alignas(128) struct lock lock; /* guards the list */
    TAILQ_HEAD(, session) polled;
};

/* NULL without memory. `ran_dry` stays the caller's. */
struct ring_poller *ring_poller_new(struct event_base *loop, struct event *ran_dry);
void ring_poller_free(struct ring_poller *poller);

/* On the event loop: begins to poll the session's ring, unless it does so already. */
void ring_poller_add(struct ring_poller *poller, struct session *session);

/* On the event loop. Afterwards no worker begins a batch from that session. */
void ring_poller_remove(struct ring_poller *poller, struct session *session);
