#include "daemon/server/grace.h"

#include "daemon/core/clock.h"
#include "daemon/core/family.h"
#include "daemon/core/gate.h"
#include "daemon/core/registry.h"
#include "daemon/fence/host.h"
#include "daemon/server/log.h"
#include "daemon/server/timers.h"

#include <phalanstery/inspect.h>

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

/* A job uses up an eighth of its grace each time that it is found holding on. */
enum {
    LOOKS = 8
};

/*
 * Whether the kernel of a stopping job is running, has asked for another step since the last look,
 * or has chosen to wait. It is not to blame for the time that it or a child waits for a worker.
 */
static bool holds_on(struct job *job)
{
    if (atomic_exchange(&job->lingers, false) || atomic_load(&job->running))
        return true;
    uint64_t gate = atomic_load(&job->gate);
    return (gate & GATE_PARKED) && (gate & GATE_DEAF) && gate < GATE_CHILD;
}

static void note_if_stopping(struct outcome *member, void *jobs)
{
    if (member->type == &job_type &&
        (outcome_word(member) & (OUTCOME_STARTED | OUTCOME_STOPPED)) == OUTCOME_STARTED &&
        outcome_state(member) != PHL_PENDING)
        g_ptr_array_add(jobs, job_of(outcome_ref(member)));
}

static bool family_holds_on(struct job *root)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    bool found = false;
    note_if_stopping(&root->outcome, jobs);
    while (jobs->len > 0) {
        struct job *job = g_ptr_array_steal_index(jobs, jobs->len - 1);
        found = found || holds_on(job);
        if (!found)
            family_visit_members(job, note_if_stopping, jobs);
        outcome_unref(&job->outcome);
    }
    return found;
}

static uint64_t between_looks(const struct fence *fence)
{
    return fence->patience->grace / LOOKS + 1;
}

static const char *accuse(char why[LIMIT_MESSAGE / 2], struct fence *fence, struct job *job)
{
    (void)snprintf(
        why, LIMIT_MESSAGE / 2,
        "the kernel %s, job %016" PRIx64 ", did not stop within the grace period of %g s",
        job->outcome.kernel, job->outcome.id, (double)fence->patience->grace / NS_PER_SECOND);
    return why;
}

static uint64_t look(struct timer *timer)
{
    struct fence *fence = timer->context;
    struct job *job = job_of(timer->outcome);
    char why[LIMIT_MESSAGE / 2];
    if (job_phase(job) != PHL_STOPPING)
        return 0;
    if (!family_holds_on(job) || ++timer->count < LOOKS)
        return between_looks(fence);
    struct host *host = fence_host_of(fence, job);
    if (host && !host_has(host, job))
        return between_looks(fence);
    if (host)
        host_kill(host, accuse(why, fence, job));
    else
        log_about(LOG_WARNING, &(struct log_subject){job->outcome.id, job->outcome.kernel, NULL},
                  "%s", accuse(why, fence, job));
    return 0;
}

static uint64_t timed_out(struct timer *timer)
{
    struct fence *fence = timer->context;
    struct fault *fault = outcome_error(timer->outcome, -ETIMEDOUT, "the job timed out after %g s",
                                        (double)timer->nanoseconds / NS_PER_SECOND);
    outcome_fail_with(timer->outcome, fault);
    defer_run();
    executor_let_run(fence->executor);
    timer->expired = look;
    return between_looks(fence);
}

int grace_after_timeout(struct fence *fence, struct outcome *job, uint64_t nanoseconds)
{
    return timer_start(fence->loop, &(struct timer){job, nanoseconds, timed_out, fence, 0});
}

int grace_begin(struct fence *fence, struct job *job)
{
    if (job->forced || job_phase(job) != PHL_STOPPING)
        return 0;
    int error = timer_start(fence->loop,
                            &(struct timer){&job->outcome, between_looks(fence), look, fence, 0});
    job->forced = !error;
    return error;
}

/* What a walk over all jobs found in one host. */
struct inquest {
    uint64_t entries; /* before the walk */
    bool wanted;
    char why[LIMIT_MESSAGE / 2]; /* or empty */
};

struct eviction {
    struct fence *fence;
    const struct owner *owner;
    GHashTable *inquests; /* by host */
};

static void examine(struct job *job, void *context)
{
    struct eviction *eviction = context;
    uint32_t word = outcome_word(&job->outcome);
    bool is_wanted = !(word & OUTCOME_STATE);
    if (!(word & OUTCOME_STARTED) || (word & OUTCOME_STOPPED) ||
        !(is_wanted || job->owner == eviction->owner))
        return;
    struct host *host = fence_host_of(eviction->fence, job);
    struct inquest *inquest = g_hash_table_lookup(eviction->inquests, host);
    if (inquest && is_wanted)
        inquest->wanted = true;
    else if (inquest && !*inquest->why && holds_on(job) && host_has(host, job))
        accuse(inquest->why, eviction->fence, job);
}

void grace_end_for_orphans(struct fence *fence, const struct owner *owner)
{
    struct host *host;
    if (fence->host_count == 0)
        return;
    g_autoptr(GHashTable) inquests = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    LIST_FOREACH (host, &fence->hosts, link) {
        struct inquest *inquest = g_new0(struct inquest, 1);
        inquest->entries = host_entries(host);
        g_hash_table_insert(inquests, host, inquest);
    }
    registry_visit(examine, &(struct eviction){fence, owner, inquests});
    defer_run();
    LIST_FOREACH (host, &fence->hosts, link) {
        const struct inquest *inquest = g_hash_table_lookup(inquests, host);
        if (*inquest->why && !inquest->wanted && host_bar(host, inquest->entries))
            host_kill(host, inquest->why);
    }
}
