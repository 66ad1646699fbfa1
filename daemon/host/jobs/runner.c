#include "daemon/host/jobs/runner.h"

#include "daemon/base/clock.h"
#include "daemon/base/invariant.h"
#include "daemon/host/link/ipc.h"

enum {
    BRIEF_NS = 100000,  /* the length of a loan that `is_brief` */
    REPORT_NS = 300000, /* how long the last collector's completions may wait */
    OTHERS_REPORT_NS = 2 * REPORT_NS,
    IDLE_NS = 3000,         /* how long a runner idles before it considers giving its core back */
    IDLE_REPORT_NS = 20000, /* how long completions may wait while it idles */
    CLOCK_NS = 16000,       /* the time to aim for between two readings of the clock */
    STRIDE_MAX = 64,
};

_Thread_local struct runner *this_runner;

uint32_t runner_in_kernel(void)
{
    return this_runner && atomic_load(&this_runner->shared->step.job) ? this_runner->index + 1 : 0;
}

static void recall_this_runner(void)
{
    atomic_fetch_or(&this_runner->shared->recall, RECALL_SOON);
}

/* How long the daemon has not collected this runner's completions, or 0 if none wait. */
static uint64_t unreported_for(uint64_t now)
{
    if (this_runner->completed ==
        atomic_load_explicit(&this_runner->shared->collected, memory_order_relaxed))
        return 0;
    uint64_t since = atomic_load_explicit(&this_host.memory->collected_at, memory_order_relaxed);
    since = since > this_runner->lent_at ? since : this_runner->lent_at;
    return now > since ? now - since : 0;
}

void runner_return_if_due(uint64_t now)
{
    bool collects = atomic_load_explicit(&this_host.memory->collector, memory_order_relaxed) ==
                    this_runner->index;
    if (this_runner->shared->is_brief
            ? now - this_runner->lent_at >= BRIEF_NS
            : unreported_for(now) >= (collects ? REPORT_NS : OTHERS_REPORT_NS))
        recall_this_runner();
}

void runner_idle(struct core_source *source, uint64_t now, uint64_t idle_ns)
{
    (void)source;
    if (idle_ns >= IDLE_NS &&
        (this_runner->shared->is_contended || unreported_for(now) >= IDLE_REPORT_NS))
        recall_this_runner();
}

void runner_complete(uint32_t slot)
{
    debug_assert(this_runner);
    struct host_thread *shared = this_runner->shared;
    while (unlikely(this_runner->completed -
                        atomic_load_explicit(&shared->collected, memory_order_acquire) >=
                    COMPLETIONS_LENGTH)) {
        ipc_flush();
        sched_yield();
    }
    atomic_store_explicit(&shared->completions[this_runner->completed++ % COMPLETIONS_LENGTH], slot,
                          memory_order_relaxed);
    atomic_store_explicit(&shared->completed, this_runner->completed, memory_order_release);
}

void runner_pace(void)
{
    if (likely(--this_runner->until_clock > 0))
        return;
    uint64_t now = now_ns();
    uint64_t took = now - this_runner->clock;
    if (took < CLOCK_NS / 2 && this_runner->stride < STRIDE_MAX)
        this_runner->stride *= 2;
    else if (took > 2 * CLOCK_NS)
        this_runner->stride = 1;
    this_runner->until_clock = this_runner->stride;
    this_runner->clock = now;
    runner_return_if_due(now);
}
