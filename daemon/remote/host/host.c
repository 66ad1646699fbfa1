#include "daemon/remote/host/host.h"

#include "daemon/base/clock.h"
#include "daemon/base/invariant.h"
#include "daemon/inspect/wire.h"
#include "daemon/runtime/plugin/plugin.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
    LOCK_WAIT_NS = 1000000,
    MANY_SLOTS = 1 << 14, /* more take too long to free on the event loop */
};

size_t host_memory_size(const struct host *host)
{
    return sizeof(struct host_memory) + (host->thread_count + 1) * sizeof(struct host_thread);
}

static void host_free(struct work *work)
{
    struct host *host = container_of(work, struct host, teardown);
    window_deinit(&host->window);
    error_unref(host->load_error);
    free(host->loans.threads);
    if (host->memory)
        munmap(host->memory, host_memory_size(host));
    free(host);
}

void host_unref(struct host *host)
{
    if (atomic_fetch_sub_explicit(&host->refs, 1, memory_order_acq_rel) > 1)
        return;
    host->teardown.run = host_free;
    if (offloader && host->window.slot_count > MANY_SLOTS)
        offload(host->user->uid, &host->teardown);
    else
        host_free(&host->teardown);
}

static bool lock_unless_slow(struct host *host)
{
    if (pthread_mutex_trylock(&host->mutex) == 0)
        return true;
    if (!offload_is_needed(host->user->uid))
        return pthread_mutex_lock(&host->mutex) == 0;
    struct timespec deadline = timespec_of(clock_ns(CLOCK_REALTIME) + LOCK_WAIT_NS);
    return pthread_mutex_timedlock(&host->mutex, &deadline) == 0;
}

bool host_lock_unless_slow(struct host *host)
{
    bool is_locked = lock_unless_slow(host);
    if (is_locked)
        worklist_forbid();
    return is_locked;
}

void host_answer(struct host *host, unsigned asker, const struct answer *answer)
{
    debug_assert(asker > 0 && asker <= host->thread_count + 1);
    struct host_thread *thread = &host->memory->threads[asker - 1];
    thread->answer = *answer;
    atomic_fetch_add(&thread->answered, 1);
    if (atomic_load(&thread->handoff.word) != HANDOFF_CALLING)
        shared_futex_wake(&thread->answered);
}

void host_end_process(struct host *host)
{
    struct monitor *monitor = &host->monitor;
    lock_take(&monitor->lock);
    if (monitor->socket >= 0)
        shutdown(monitor->socket, SHUT_WR);
    lock_drop(&monitor->lock);
}

bool host_has_cores(struct host *host)
{
    bool is_lent = false;
    host_lock(host);
    for (unsigned i = 0; i < host->thread_count; i++)
        is_lent |= host->loans.threads[i].state > THREAD_FREE;
    host_unlock(host);
    return is_lent;
}

void host_reject(struct host *host)
{
    atomic_store(&host->is_rejected, true);
    host_end_process(host);
}

void host_kill(struct host *host, const char *why)
{
    if (!*host->exit_reason)
        (void)snprintf(host->exit_reason, sizeof host->exit_reason, "was killed because %s", why);
    host_end_process(host);
}

static uint64_t own_queue(const struct host *host, uint64_t queue)
{
    return host->number * STAMP_QUEUES + queue % STAMP_QUEUES;
}

void host_claim_info(const struct host *host, Phlwire__JobInfo *info)
{
    info->uid = host->user->uid;
    for (size_t i = 0; i < info->n_tickets; i++)
        info->tickets[i]->queue = own_queue(host, info->tickets[i]->queue);
    for (size_t i = 0; i < info->n_blockers; i++)
        if (info->blockers[i]->by == PHLWIRE__BLOCKER__BY__QUEUE)
            info->blockers[i]->subject = own_queue(host, info->blockers[i]->subject);
}

struct error *host_error(struct host *host, const Phlwire__Error *error)
{
    char kernel[PHL_NAME_MAX + 1];
    (void)snprintf(kernel, sizeof kernel, "%.*s", WIRE_TEXT(error->kernel));
    return error_new_at(PHL_ERROR, error->code, error->origin,
                        host->plugin ? plugin_lasting_name(host->plugin, kernel) : "", "%.*s",
                        WIRE_TEXT(error->message));
}

void host_set_load_error(struct host *host, const Phlwire__Error *error)
{
    error_replace(&host->load_error, error_new(error->code < 0 ? error->code : -EINVAL, "%.*s",
                                               WIRE_TEXT(error->message)));
}

/* A revoked record keeps its weight, but its flow's number may go to another user meanwhile. */
uint16_t host_flow_to_charge(const struct host *host, uint16_t flow)
{
    uint16_t user = host->user->detached.flow;
    if (host->window.weights[flow] == 0)
        flow = host->loans.flow;
    return flow_user(flow) == flow_user(user) ? flow : user;
}

void host_schedule_stop_check(struct host *host)
{
    struct timeval delay = timeval_of(atomic_load(&host->stopping.period));
    if (!event_pending(host->stopping.tick, EV_TIMEOUT, NULL) &&
        event_add(host->stopping.tick, &delay) < 0)
        host_end_process(host);
}

void host_note_interruption(struct host *host)
{
    if (!host->stopping.has_news && !host_is_dead(host))
        host_schedule_stop_check(host);
    host->stopping.has_news = true;
}
