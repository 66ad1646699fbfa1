/*
 * The rings that are being polled. A doorbell puts a session here, and workers then take the
 * sessions in turn. A session leaves when it has been quiet for a tick, or when the workers go to
 * sleep, so idle sessions cost nothing. The same tick admits from a ring that no worker has had
 * time for. It runs only while some ring is polled.
 */
#pragma once

#include "daemon/runtime/sched/executor.h"
#include "daemon/server/ring.h"

struct rings {
    struct ingress ingress;
    struct event *tick;
    struct event *ran_dry; /* made active for the ingress's callback of that name */
    atomic_size_t count;
    alignas(128) struct lock lock; /* guards the list */
    TAILQ_HEAD(, session) polled;
};

/* False without memory. */
bool rings_init(struct rings *rings, struct event_base *loop, struct event *ran_dry);
void rings_deinit(struct rings *rings);

/* Both on the event loop. After the second, no worker begins a batch from that session. */
void rings_poll(struct rings *rings, struct session *session);
void rings_forget(struct rings *rings, struct session *session);
