#include "daemon/server/rings.h"

#include <errno.h>

static const struct timeval tick_period = {.tv_usec = 4000};

static struct rings *rings_of(struct ingress *ingress)
{
    return container_of(ingress, struct rings, ingress);
}

static unsigned ingress_count_polled(struct ingress *ingress)
{
    return atomic_load(&rings_of(ingress)->count);
}

static bool ingress_poll(struct ingress *ingress)
{
    struct rings *rings = rings_of(ingress);
    if (ingress_count_polled(ingress) == 0 || !lock_try(&rings->lock))
        return false;
    /* Taking the user's lock before dropping this one keeps the session from closing. */
    struct session *session = TAILQ_FIRST(&rings->polled);
    while (session && !(ring_has_records(session) && user_try_lock(session->owner.user)))
        session = TAILQ_NEXT(session, polled_link);
    if (session && TAILQ_NEXT(session, polled_link)) {
        TAILQ_REMOVE(&rings->polled, session, polled_link);
        TAILQ_INSERT_TAIL(&rings->polled, session, polled_link);
    }
    lock_drop(&rings->lock);
    if (!session)
        return false;
    ring_admit_batch(session);
    return true;
}

static void take_out(struct rings *rings, struct session *session)
{
    TAILQ_REMOVE(&rings->polled, session, polled_link);
    session->polled = false;
    atomic_fetch_sub(&rings->count, 1);
}

/* Under the lock. Returns false, and goes on polling, if the ring has records. */
static bool stop_polling(struct rings *rings, struct session *session)
{
    _Atomic uint32_t *polled = &session->channel.memory->polled;
    atomic_store(polled, 0);
    if (ring_has_records(session)) {
        atomic_store(polled, 1);
        return false;
    }
    take_out(rings, session);
    return true;
}

static bool ingress_rest(struct ingress *ingress)
{
    struct rings *rings = rings_of(ingress);
    bool rests = true;
    lock_take(&rings->lock);
    for (struct session *session = TAILQ_FIRST(&rings->polled), *next; session; session = next) {
        next = TAILQ_NEXT(session, polled_link);
        rests &= stop_polling(rings, session);
    }
    lock_drop(&rings->lock);
    return rests;
}

static void ingress_ran_dry(struct ingress *ingress)
{
    event_active(rings_of(ingress)->ran_dry, EV_READ, 0);
}

static void tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct rings *rings = context;
    struct session *stalled = NULL;
    lock_take(&rings->lock);
    for (struct session *session = TAILQ_FIRST(&rings->polled), *next; session; session = next) {
        next = TAILQ_NEXT(session, polled_link);
        uint64_t head = atomic_load_explicit(&session->head, memory_order_relaxed);
        if (head == session->head_at_tick && !stop_polling(rings, session)) {
            session->next_stalled = stalled;
            stalled = session;
        }
        session->head_at_tick = head;
    }
    lock_drop(&rings->lock);
    for (; stalled; stalled = stalled->next_stalled)
        session_admit_soon(stalled);
    if (ingress_count_polled(&rings->ingress) > 0)
        event_add(rings->tick, &tick_period);
}

bool rings_init(struct rings *rings, struct event_base *loop, struct event *ran_dry)
{
    *rings = (struct rings){
        .ingress = {ingress_poll, ingress_count_polled, ingress_rest, ingress_ran_dry},
        .tick = event_new(loop, -1, 0, tick, rings),
        .ran_dry = ran_dry,
    };
    TAILQ_INIT(&rings->polled);
    return rings->tick;
}

void rings_deinit(struct rings *rings)
{
    if (rings->tick)
        event_free(rings->tick);
}

void rings_poll(struct rings *rings, struct session *session)
{
    lock_take(&rings->lock);
    atomic_store(&session->channel.memory->polled, 1);
    if (!session->polled) {
        session->polled = true;
        TAILQ_INSERT_TAIL(&rings->polled, session, polled_link);
        atomic_fetch_add(&rings->count, 1);
    }
    lock_drop(&rings->lock);
    if (!event_pending(rings->tick, EV_TIMEOUT, NULL))
        event_add(rings->tick, &tick_period);
}

void rings_forget(struct rings *rings, struct session *session)
{
    lock_take(&rings->lock);
    if (session->polled)
        take_out(rings, session);
    lock_drop(&rings->lock);
}
