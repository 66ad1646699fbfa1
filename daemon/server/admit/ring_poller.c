#include "daemon/server/admit/ring_poller.h"

#include "daemon/server/admit/ring_reader.h"

#include <stdlib.h>

static const struct timeval tick_period = {.tv_usec = 4000};

static struct ring_poller *poller_of(struct ingress *ingress)
{
    return container_of(ingress, struct ring_poller, ingress);
}

static unsigned ingress_count_polled(struct ingress *ingress)
{
    return atomic_load(&poller_of(ingress)->count);
}

static bool ingress_poll(struct ingress *ingress)
{
    struct ring_poller *poller = poller_of(ingress);
    if (ingress_count_polled(ingress) == 0 || !lock_try(&poller->lock))
        return false;
    /* Taking the user's lock before dropping this one keeps the session from closing. */
    struct session *session = TAILQ_FIRST(&poller->polled);
    while (session && !(ring_has_records(session) && user_try_lock(session->owner.user)))
        session = TAILQ_NEXT(session, polled_link);
    if (session && TAILQ_NEXT(session, polled_link)) {
        TAILQ_REMOVE(&poller->polled, session, polled_link);
        TAILQ_INSERT_TAIL(&poller->polled, session, polled_link);
    }
    lock_drop(&poller->lock);
    if (!session)
        return false;
    ring_admit_batch(session);
    return true;
}

static void unlink_session(struct ring_poller *poller, struct session *session)
{
    TAILQ_REMOVE(&poller->polled, session, polled_link);
    session->polled = false;
    atomic_fetch_sub(&poller->count, 1);
}

/* The caller holds the lock. Returns false, and goes on polling, if the ring has records. */
static bool stop_polling(struct ring_poller *poller, struct session *session)
{
    _Atomic uint32_t *polled = &session->channel.memory->polled;
    atomic_store(polled, 0);
    if (ring_has_records(session)) {
        atomic_store(polled, 1);
        return false;
    }
    unlink_session(poller, session);
    return true;
}

static bool ingress_rest(struct ingress *ingress)
{
    struct ring_poller *poller = poller_of(ingress);
    bool all_stopped = true;
    lock_take(&poller->lock);
    for (struct session *session = TAILQ_FIRST(&poller->polled), *next; session; session = next) {
        next = TAILQ_NEXT(session, polled_link);
        all_stopped &= stop_polling(poller, session);
    }
    lock_drop(&poller->lock);
    return all_stopped;
}

static void ingress_went_idle(struct ingress *ingress)
{
    event_active(poller_of(ingress)->went_idle, EV_READ, 0);
}

static void tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct ring_poller *poller = context;
    struct session *stalled = NULL;
    lock_take(&poller->lock);
    for (struct session *session = TAILQ_FIRST(&poller->polled), *next; session; session = next) {
        next = TAILQ_NEXT(session, polled_link);
        uint64_t head = atomic_load_explicit(&session->head, memory_order_relaxed);
        if (head == session->head_at_tick && !stop_polling(poller, session)) {
            session->next_stalled = stalled;
            stalled = session;
        }
        session->head_at_tick = head;
    }
    lock_drop(&poller->lock);
    for (; stalled; stalled = stalled->next_stalled)
        session_admit_soon(stalled);
    if (ingress_count_polled(&poller->ingress) > 0)
        event_add(poller->tick, &tick_period);
}

struct ring_poller *ring_poller_new(struct event_base *loop, struct event *went_idle)
{
    struct ring_poller *poller = aligned_alloc(alignof(struct ring_poller), sizeof *poller);
    if (!poller)
        return NULL;
    *poller = (struct ring_poller){
        .ingress = {ingress_poll, ingress_count_polled, ingress_rest, ingress_went_idle},
        .tick = event_new(loop, -1, 0, tick, poller),
        .went_idle = went_idle,
    };
    TAILQ_INIT(&poller->polled);
    if (poller->tick)
        return poller;
    free(poller);
    return NULL;
}

void ring_poller_free(struct ring_poller *poller)
{
    if (!poller)
        return;
    event_free(poller->tick);
    free(poller);
}

void ring_poller_add(struct ring_poller *poller, struct session *session)
{
    lock_take(&poller->lock);
    atomic_store(&session->channel.memory->polled, 1);
    if (!session->polled) {
        session->polled = true;
        TAILQ_INSERT_TAIL(&poller->polled, session, polled_link);
        atomic_fetch_add(&poller->count, 1);
    }
    lock_drop(&poller->lock);
    if (!event_pending(poller->tick, EV_TIMEOUT, NULL))
        event_add(poller->tick, &tick_period);
}

void ring_poller_remove(struct ring_poller *poller, struct session *session)
{
    lock_take(&poller->lock);
    if (session->polled)
        unlink_session(poller, session);
    lock_drop(&poller->lock);
}
