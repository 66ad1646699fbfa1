#include "daemon/server/grace.h"

#include "daemon/core/registry.h"
#include "daemon/core/worker.h"
#include "daemon/sched/clock.h"
#include "daemon/server/log.h"
#include "daemon/server/timers.h"

#include <phalanstery/inspect.h>

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

/* Whether a stopping job has had the chance to stop, rather than waiting for a worker all along. */
static bool has_been_told(struct job *job)
{
    return atomic_load(&job->running) || atomic_load(&job->noticed);
}

struct family_search {
    struct fence *fence;
    struct job *job;
    bool found;
};

static void find_stubborn_child(struct job *other, void *context)
{
    struct family_search *search = context;
    search->found |=
        other->parent && atomic_load(&other->running) && other->owner == search->job->owner &&
        job_phase(other) == PHL_STOPPING &&
        fence_host_of(search->fence, other) == fence_host_of(search->fence, search->job);
}

/* Its own descendant may be what keeps it from a worker. */
static bool is_stubborn(struct fence *fence, struct job *job)
{
    struct family_search search = {fence, job, has_been_told(job)};
    if (!search.found)
        registry_visit(find_stubborn_child, &search);
    return search.found;
}

static const char *accuse(char why[LIMIT_MESSAGE / 2], struct fence *fence, struct job *job)
{
    (void)snprintf(
        why, LIMIT_MESSAGE / 2,
        "the kernel %s, job %016" PRIx64 ", did not stop within the grace period of %g s",
        job->outcome.kernel, job->outcome.id, (double)fence->patience->grace / NS_PER_SECOND);
    return why;
}

static uint64_t grace_expired(struct timer *timer)
{
    struct fence *fence = timer->context;
    struct job *job = job_of(timer->outcome);
    char why[LIMIT_MESSAGE / 2];
    if (job_phase(job) != PHL_STOPPING)
        return 0;
    if (!is_stubborn(fence, job))
        return fence->patience->grace;
    if (fence_host_of(fence, job))
        return fence_kill(fence, job, accuse(why, fence, job)) ? 0 : fence->patience->grace;
    log_line("%s", accuse(why, fence, job));
    return 0;
}

static uint64_t timed_out(struct timer *timer)
{
    struct fence *fence = timer->context;
    struct fault *fault = outcome_error(timer->outcome, -ETIMEDOUT, "the job timed out after %g s",
                                        (double)timer->nanoseconds / NS_PER_SECOND);
    outcome_fail(timer->outcome, fault);
    fault_unref(fault);
    defer_run();
    if (fence->executor->let_run)
        fence->executor->let_run(fence->executor);
    timer->expired = grace_expired;
    return fence->patience->grace;
}

int grace_after_timeout(struct fence *fence, struct outcome *job, uint64_t nanoseconds)
{
    return timer_start(fence->loop, &(struct timer){job, nanoseconds, timed_out, fence});
}

int grace_begin(struct fence *fence, struct job *job)
{
    if (job->forced || job_phase(job) != PHL_STOPPING)
        return 0;
    int error = timer_start(
        fence->loop, &(struct timer){&job->outcome, fence->patience->grace, grace_expired, fence});
    job->forced = !error;
    return error;
}

struct eviction {
    struct fence *fence;
    const struct owner *owner;
    GHashTable *spared; /* hosts */
};

static void spare_if_wanted(struct job *job, void *context)
{
    struct eviction *eviction = context;
    uint32_t word = outcome_word(&job->outcome);
    if ((word & OUTCOME_STARTED) && !(word & OUTCOME_STATE))
        g_hash_table_add(eviction->spared, fence_host_of(eviction->fence, job));
}

static void evict_if_orphan(struct job *job, void *context)
{
    struct eviction *eviction = context;
    struct fence *fence = eviction->fence;
    char why[LIMIT_MESSAGE / 2];
    if (job->owner != eviction->owner || job_phase(job) != PHL_STOPPING || !has_been_told(job))
        return;
    struct host *host = fence_host_of(fence, job);
    if (host && !g_hash_table_contains(eviction->spared, host) &&
        fence_kill(fence, job, accuse(why, fence, job)))
        g_hash_table_add(eviction->spared, host);
}

void grace_end_for_orphans(struct fence *fence, const struct owner *owner)
{
    if (fence->host_count == 0)
        return;
    g_autoptr(GHashTable) spared = g_hash_table_new(NULL, NULL);
    struct eviction eviction = {fence, owner, spared};
    registry_visit(spare_if_wanted, &eviction);
    registry_visit(evict_if_orphan, &eviction);
}
