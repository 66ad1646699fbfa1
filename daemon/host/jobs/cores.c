#include "daemon/host/jobs/cores.h"

#include "daemon/base/clock.h"
#include "daemon/host/jobs/graph.h"
#include "daemon/host/jobs/local_executors.h"
#include "daemon/host/link/block_cache.h"
#include "daemon/host/link/ipc.h"
#include "daemon/host/link/tracing.h"
#include "daemon/host/link/usage.h"
#include "daemon/runtime/job/inbox.h"
#include "daemon/runtime/sched/pool/pool.h"
#include "daemon/runtime/thread/crash.h"
#include "daemon/runtime/thread/thread.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    RETURN_POLL_US = 100,
    PINNED_SLEEPS = 64,
    QUICK_RETURN_NS = 30000, /* a core that is back so soon is worth yielding for */
};

static struct runner *runners;
static atomic_uint working;          /* how many threads have a core */
static atomic_uint runners_used = 1; /* no thread with this index or a higher one has started */
static atomic_bool must_exit, has_exited; /* for a single-threaded host's thread */

static bool poll_records(struct ingress *ingress)
{
    (void)ingress;
    if (this_runner->shared->is_brief)
        runner_return_if_due(now_ns());
    tracing_keep_up();
    return graph_admit(false);
}

static unsigned count_none(struct ingress *ingress)
{
    (void)ingress;
    return 0;
}

static void copy_limits(void)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        uint64_t value =
            atomic_load_explicit(&this_host.memory->limits[limit], memory_order_relaxed);
        if (value != limit_of(limit))
            limit_set(limit, value);
    }
}

void cores_init(void)
{
    static struct ingress records = {.poll = poll_records, .count_polled = count_none};
    runners =
        aligned_alloc(alignof(struct runner), this_host.memory->thread_count * sizeof *runners);
    if (!runners)
        host_fatal("start", -ENOMEM);
    for (unsigned i = 0; i < this_host.memory->thread_count; i++) {
        struct host_thread *shared = &this_host.memory->threads[i];
        runners[i] = (struct runner){.lent.recall = &shared->recall, .shared = shared, .index = i};
    }
    local_executors_init(runners, &records);
    copy_limits();
    local_executor_prepare(SCHEDULER_DEFAULT);
}

/* Runs tasks for as long as the loan lasts. Returns the executor if that is a pool, or NULL. */
static struct executor *work(void)
{
    unsigned scheduler = this_runner->shared->scheduler;
    if (this_runner->shared->is_for_one_step) {
        inbox_check();
        graph_admit(true);
    }
    return local_executor_work(scheduler);
}

/*
 * Whether the last thread to give its core back expects another loan. The daemon lends no core to a
 * host without jobs.
 */
static bool will_be_back(void)
{
    uint32_t open = atomic_load(&this_host.memory->queued);
    for (unsigned i = 0; this_runner->wants_more && i < atomic_load(&runners_used); i++)
        open -= atomic_load(&this_host.memory->threads[i].completed);
    return this_runner->wants_more && open > 0;
}

/*
 * Moves this thread to its worker's core. A kernel runs unpinned, since the threads and programs
 * that it starts inherit the mask. Linux seldom moves a thread that is running, but may wake one on
 * any idle core. Once that has happened, the thread pins itself for its next sleeps, which costs as
 * much as a switch between hosts.
 */
static void go_to_core(int cpu)
{
    bool is_elsewhere = cpu != CPU_ANY && cpu != sched_getcpu();
    thread_set_cpu(cpu);
    if (unlikely(is_elsewhere)) {
        this_runner->pinned_sleeps = PINNED_SLEEPS;
        thread_pin();
    }
    if (unlikely(is_elsewhere || this_runner->is_pinned))
        thread_unpin();
    this_runner->is_pinned = false;
}

static void use_core(void)
{
    struct host_thread *shared = this_runner->shared;
    sync_with_daemon();
    go_to_core(shared->cpu);
    if (this_host.is_single_threaded)
        this_worker.index = shared->worker;
    copy_limits();
    this_runner->lent = (struct lent_core){.recall = &shared->recall, .node = shared->node};
    this_runner->lent_at = this_runner->clock = now_ns();
    this_runner->stride = this_runner->until_clock = 1;
    this_runner->wants_more = false;
    atomic_fetch_add(&working, 1);
    if (unlikely(shared->needs_permits))
        cpu_timer_start(&this_runner->timer);
    else
        this_runner->timer.has_stopped = false;

    struct executor *pool = work();

    quota_return_credit();
    bool is_last = atomic_fetch_sub(&working, 1) == 1;
    if (is_last && !will_be_back()) {
        block_cache_flush();
        usage_flush();
    }
    trimmer_schedule(&this_host.trimmer);
    tracing_send();
    shared->declined = this_runner->lent.declined;
    sync_with_daemon();
    if (handoff_pass(&shared->handoff, HANDOFF_LENT, HANDOFF_IDLE, SIDE_WORKER) != HANDOFF_LENT) {
        handoff_pass(&shared->permit, HANDOFF_LENT, HANDOFF_ALONE, SIDE_WORKER);
        if (handoff_pass(&shared->handoff, HANDOFF_ALONE, HANDOFF_IDLE, SIDE_WORKER) !=
            HANDOFF_ALONE)
            host_fatal("give back a core", -EBADMSG);
        ipc_ring_doorbell();
    }

    /* A push onto a deque has no memory fence, so the last check of the pool may have missed it. */
    if (pool && !is_last && !this_runner->wants_more && !this_runner->lent.declined) {
        this_host_thread = NULL;
        pool_ask_for_core(pool);
        this_host_thread = shared;
    }
}

/* Ends the host if a kernel calls pthread_exit(). Jobs would wait for that thread for ever. */
static void exit_host(void *unused)
{
    (void)unused;
    exit(EXIT_FAILURE); // NOLINT(concurrency-mt-unsafe): as if the kernel had
}

/* Waits for the next loan. Returns false if the thread is to exit instead. */
static bool await_core(bool spins)
{
    struct handoff *handoff = &this_runner->shared->handoff;
    if (spins && handoff_yield(handoff, HANDOFF_IDLE))
        return true;
    if (!this_runner->is_pinned && this_runner->pinned_sleeps) {
        this_runner->pinned_sleeps--;
        this_runner->is_pinned = true;
        thread_pin();
    }
    while (!handoff_sleep(handoff, HANDOFF_IDLE, SIDE_HOST, 0))
        if (must_exit)
            return false;
    return true;
}

static void *serve(void *runner)
{
    struct crash_stack stack;
    this_runner = runner;
    this_host_thread = this_runner->shared;
    this_runner->is_pinned = true;
    crash_stack_use(&stack);
    this_worker.step = &this_runner->shared->step;
    worker_enter(this_runner->index);
    cpu_timer_init(&this_runner->timer, this_runner->shared);
    pthread_cleanup_push(exit_host, NULL);
    uint64_t left_at = 0;
    for (bool spins = true; await_core(spins);) {
        /* Between hosts that alternate quickly, yielding costs less than sleeping pinned. */
        spins = this_runner->shared->may_yield &&
                (!this_runner->shared->is_shared ||
                 (this_runner->pinned_sleeps && now_ns() - left_at < QUICK_RETURN_NS));
        use_core();
        left_at = this_runner->pinned_sleeps ? now_ns() : 0;
    }
    pthread_cleanup_pop(0);
    crash_stack_drop(&stack);
    this_runner = NULL;
    this_host_thread = NULL;
    thread_unpin();
    return NULL;
}

void cores_start_thread(unsigned index, int cpu)
{
    pthread_t handle;
    if (index >= runners_used)
        runners_used = index + 1;
    int code = thread_start_on(cpu, serve, &runners[index], &handle);
    if (code)
        host_fatal("start a thread", code);
}

void cores_preempt(unsigned index)
{
    cpu_timer_start(&runners[index].timer);
}

void cores_serve_alone(void)
{
    serve(runners);
    has_exited = true;
}

void cores_await_return(void)
{
    while (atomic_load(&working) > 0)
        usleep(RETURN_POLL_US);
    for (must_exit = this_host.is_single_threaded; must_exit && !has_exited; usleep(RETURN_POLL_US))
        shared_futex_wake(&runners->shared->handoff.word);
}
