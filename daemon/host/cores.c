/*
 * Passing a core to the daemon and back costs as much as dozens of small jobs. So a thread keeps
 * its core while it has work, and gives it back only now and then for the daemon to retire what has
 * ended and to forward more. The thread that did so last does it again, since its core has the
 * daemon's data.
 */
#include "daemon/host/cores.h"

#include "daemon/base/clock.h"
#include "daemon/host/cpu_timer.h"
#include "daemon/host/graph.h"
#include "daemon/host/supplies.h"
#include "daemon/host/tracing.h"
#include "daemon/host/uplink.h"
#include "daemon/runtime/job/inbox.h"
#include "daemon/runtime/sched/blocking.h"
#include "daemon/runtime/sched/debug.h"
#include "daemon/runtime/sched/pool/pool.h"
#include "daemon/runtime/thread/crash.h"
#include "daemon/runtime/thread/thread.h"
#include "daemon/workers/executors.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    BRIEF_NS = 100000,
    REPORT_NS = 300000,
    OTHERS_REPORT_NS = 2 * REPORT_NS,
    IDLE_NS = 3000, /* after which a thread may as well report */
    IDLE_REPORT_NS = 20000,
    CLOCK_NS = 16000, /* between two readings of the clock */
    STRIDE_MAX = 64,
    RETURN_POLL_US = 100,
    PINNED_SLEEPS = 64,
    TURN_NS = 30000,
};

struct thread {
    alignas(128) struct lent_core lent;
    struct host_thread *shared;
    unsigned index;
    uint32_t completed;
    uint64_t lent_at, clock;
    unsigned stride, until_clock; /* in jobs */
    bool wants_more;              /* it has asked for a core on its way out */

    struct cpu_timer timer;
    bool is_pinned;
    unsigned pinned_sleeps; /* still to come */
};

/* What has the same index as a scheduler. */
struct executor_slot {
    struct core_source source;
    _Atomic uint32_t generation;
    _Atomic(struct executor *) current; /* one of the next two */
    struct executor *pool, *debug;
};

static struct thread *threads;
static struct cpu_slot *cpu_slots;
static struct executor_slot executors[SCHEDULERS];
static pthread_mutex_t executors_mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned cpu_slot_count;
static atomic_uint present;
static atomic_uint threads_used = 1;       /* no higher index has been started */
static atomic_bool is_dismissed, has_left; /* the thread of a single-threaded host */
static _Thread_local struct thread *own;

uint32_t cores_thread_in_kernel(void)
{
    return own && atomic_load(&own->shared->step.job) ? own->index + 1 : 0;
}

/* Asking for cores */

static bool steps_singly(unsigned scheduler)
{
    return scheduler == SCHEDULER_BLOCKING || self.memory->executors[scheduler].steps_singly;
}

static void ask(struct core_source *source, struct core_request request)
{
    unsigned scheduler = (unsigned)(container_of(source, struct executor_slot, source) - executors);
    if (graph_is_admitting && steps_singly(scheduler))
        return;
    uplink_post(
        (struct message){.kind = MESSAGE_WANT_CORES, .index = scheduler, .size = sizeof request},
        &request);
    if (own && (own->lent.is_leaving || (own->shared->is_for_one_step && !this_worker.is_busy)))
        own->wants_more = true;
    else if (!own || request.priority == PHL_PRIORITY_HIGH || request.node ||
             !atomic_load(&self.memory->executors[scheduler].is_all_lent))
        uplink_hurry();
}

/* Giving them back */

static void recall_self(void)
{
    atomic_fetch_or(&own->shared->recall, RECALL_SOON);
}

/* How long the daemon has not heard of this thread's completions, if there are any. */
static uint64_t unreported_for(uint64_t now)
{
    if (own->completed == atomic_load_explicit(&own->shared->collected, memory_order_relaxed))
        return 0;
    uint64_t since = atomic_load_explicit(&self.memory->collected_at, memory_order_relaxed);
    since = since > own->lent_at ? since : own->lent_at;
    return now > since ? now - since : 0;
}

static void return_if_due(uint64_t now)
{
    bool collects =
        atomic_load_explicit(&self.memory->collector, memory_order_relaxed) == own->index;
    if (own->shared->is_brief ? now - own->lent_at >= BRIEF_NS
                              : unreported_for(now) >= (collects ? REPORT_NS : OTHERS_REPORT_NS))
        recall_self();
}

static void idling(struct core_source *source, uint64_t now, uint64_t idle_ns)
{
    (void)source;
    if (idle_ns >= IDLE_NS && (own->shared->is_contended || unreported_for(now) >= IDLE_REPORT_NS))
        recall_self();
}

void cores_complete(uint32_t slot)
{
    struct host_thread *shared = own->shared;
    while (
        unlikely(own->completed - atomic_load_explicit(&shared->collected, memory_order_acquire) >=
                 COMPLETIONS_LENGTH)) {
        uplink_hurry();
        sched_yield();
    }
    atomic_store_explicit(&shared->completions[own->completed++ % COMPLETIONS_LENGTH], slot,
                          memory_order_relaxed);
    atomic_store_explicit(&shared->completed, own->completed, memory_order_release);
}

void cores_pace(void)
{
    if (likely(--own->until_clock > 0))
        return;
    uint64_t now = now_ns();
    uint64_t took = now - own->clock;
    if (took < CLOCK_NS / 2 && own->stride < STRIDE_MAX)
        own->stride *= 2;
    else if (took > 2 * CLOCK_NS)
        own->stride = 1;
    own->until_clock = own->stride;
    own->clock = now;
    return_if_due(now);
}

/* Executors */

static bool poll_records(struct ingress *ingress)
{
    (void)ingress;
    if (own->shared->is_brief)
        return_if_due(now_ns());
    tracing_keep_up();
    return graph_admit(false);
}

static unsigned count_none(struct ingress *ingress)
{
    (void)ingress;
    return 0;
}

static struct cpu_slot *cpu_slots_of(const struct executor_slot *slot)
{
    ptrdiff_t spare = slot - &executors[SCHEDULER_FIRST_SPARE];
    return spare < 0 ? cpu_slots
                     : cpu_slots + self.memory->first_spare + (size_t)spare * cpu_slot_count;
}

static struct executor *make_executor(struct executor_slot *slot, const struct executor_kind *kind)
{
    static struct ingress records = {.poll = poll_records, .count_polled = count_none};
    if (kind->steps_singly && slot->debug) {
        debug_executor_reseed(slot->debug, kind->seed);
    } else if (kind->steps_singly) {
        if ((slot->debug = debug_executor_new(kind->seed, NULL)))
            slot->debug->cores = &slot->source;
    } else if (!slot->pool && (slot->pool = pool_new(cpu_slots_of(slot), cpu_slot_count,
                                                     self.memory->node_count, &records))) {
        pool_borrow_cores(slot->pool, &slot->source);
    }
    return kind->steps_singly ? slot->debug : slot->pool;
}

/* No loan reaches an executor that another has replaced, so `default` gets its revoked records. */
COLD_PATH static void hand_over(const struct executor_slot *slot, struct executor *executor)
{
    struct executor *heir = executors[SCHEDULER_DEFAULT].current;
    pthread_mutex_lock(&executors_mutex);
    for (struct task *task;
         executor != slot->current && (task = executor->take_leftover(executor));) {
        task->placement = (struct placement){SCHEDULER_DEFAULT, SCHEDULER_DEFAULT, 0, false};
        heir->scheduler.ready(&heir->scheduler, task, READY_SHARED);
    }
    pthread_mutex_unlock(&executors_mutex);
}

COLD_PATH static void update_executor(unsigned index)
{
    struct executor_slot *slot = &executors[index];

    pthread_mutex_lock(&executors_mutex);
    uint32_t generation = atomic_load(&self.memory->executors[index].generation);
    struct executor *before = slot->current;
    if (slot->generation != generation) {
        struct executor *executor = make_executor(slot, &self.memory->executors[index]);
        if (!executor)
            give_up("make a scheduler", -ENOMEM);
        schedulers[index] = &executor->scheduler;
        slot->current = executor;
        slot->generation = generation;
    }
    pthread_mutex_unlock(&executors_mutex);
    if (before)
        hand_over(slot, before);
}

void cores_prepare_executor(unsigned index)
{
    if (unlikely(
            atomic_load_explicit(&executors[index].generation, memory_order_acquire) !=
            atomic_load_explicit(&self.memory->executors[index].generation, memory_order_relaxed)))
        update_executor(index);
}

static void take_limits(void)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        uint64_t value = atomic_load_explicit(&self.memory->limits[limit], memory_order_relaxed);
        if (value != limit_of(limit))
            limit_set(limit, value);
    }
}

void cores_init(void)
{
    const struct host_memory *memory = self.memory;
    threads = aligned_alloc(alignof(struct thread), memory->thread_count * sizeof *threads);
    cpu_slot_count = self.is_single_threaded ? 1 : memory->cpu_slot_count;
    cpu_slots = calloc(memory->thread_count, sizeof *cpu_slots);
    for (unsigned i = 0; i < SCHEDULERS; i++)
        executors[i].source = (struct core_source){ask, idling};
    schedulers[SCHEDULER_BLOCKING] = blocking_new_on(&executors[SCHEDULER_BLOCKING].source);
    if (!threads || !cpu_slots || !schedulers[SCHEDULER_BLOCKING])
        give_up("start", -ENOMEM);
    for (unsigned i = 0; i < memory->thread_count; i++) {
        struct host_thread *shared = &self.memory->threads[i];
        threads[i] = (struct thread){.lent.recall = &shared->recall, .shared = shared, .index = i};
        unsigned cpu_slot =
            i < memory->first_spare ? i : (i - memory->first_spare) % cpu_slot_count;
        if (cpu_slot < cpu_slot_count)
            cpu_slots[i] = (struct cpu_slot){.index = cpu_slot,
                                             .node = memory->threads[cpu_slot].cpu_slot_node,
                                             .lent = &threads[i].lent};
    }
    take_limits();
    cores_prepare_executor(SCHEDULER_DEFAULT);
}

/* Threads */

/* Returns the pool that it has worked in, or NULL. */
static struct executor *work(void)
{
    unsigned scheduler = own->shared->scheduler;
    if (own->shared->is_for_one_step) {
        inbox_check();
        graph_admit(true);
    }
    if (scheduler == SCHEDULER_BLOCKING) {
        blocking_run_one(schedulers[scheduler]);
        return NULL;
    }
    cores_prepare_executor(scheduler);
    struct executor *executor = executors[scheduler].current;
    atomic_store_explicit(&cpu_slots[own->index].executor, executor, memory_order_relaxed);
    executor->work(executor, &cpu_slots[own->index]);
    if (unlikely(executor != executors[scheduler].current))
        hand_over(&executors[scheduler], executor);
    return executor->steps_singly ? NULL : executor;
}

/* For the last thread to leave. The daemon lends no core to a host that has no job. */
static bool will_be_back(void)
{
    uint32_t open = atomic_load(&self.memory->queued);
    for (unsigned i = 0; own->wants_more && i < atomic_load(&threads_used); i++)
        open -= atomic_load(&self.memory->threads[i].completed);
    return own->wants_more && open > 0;
}

/*
 * A kernel runs unpinned, since the threads and programs that it starts inherit the mask. Linux
 * seldom moves a thread that is running, but may wake one on any idle core. Once it has, the thread
 * sleeps pinned for a while, which costs as much as a switch between hosts.
 */
static void go_to_core(int cpu)
{
    bool is_astray = cpu != CPU_ANY && cpu != sched_getcpu();
    thread_set_cpu(cpu);
    if (unlikely(is_astray)) {
        own->pinned_sleeps = PINNED_SLEEPS;
        thread_pin();
    }
    if (unlikely(is_astray || own->is_pinned))
        thread_unpin();
    own->is_pinned = false;
}

static void use_core(void)
{
    struct host_thread *shared = own->shared;
    meet_daemon();
    go_to_core(shared->cpu);
    if (self.is_single_threaded)
        this_worker.index = shared->worker;
    take_limits();
    own->lent = (struct lent_core){.recall = &shared->recall, .node = shared->node};
    own->lent_at = own->clock = now_ns();
    own->stride = own->until_clock = 1;
    own->wants_more = false;
    atomic_fetch_add(&present, 1);
    if (unlikely(shared->needs_permits))
        cpu_timer_start(&own->timer);
    else
        own->timer.has_stopped = false;

    struct executor *pool = work();

    quota_return_credit();
    bool is_last = atomic_fetch_sub(&present, 1) == 1;
    if (is_last && !will_be_back())
        supplies_give_back();
    trimmer_stir(&self.trimmer);
    tracing_send();
    shared->declined = own->lent.declined;
    meet_daemon();
    if (turn_pass(&shared->turn, TURN_LENT, TURN_IDLE, SIDE_WORKER) != TURN_LENT) {
        turn_pass(&shared->permit, TURN_LENT, TURN_ALONE, SIDE_WORKER);
        if (turn_pass(&shared->turn, TURN_ALONE, TURN_IDLE, SIDE_WORKER) != TURN_ALONE)
            give_up("give back a core", -EBADMSG);
        uplink_ring();
    }

    /* A push onto a deque has no fence, and may have slipped past the last look in the pool. */
    if (pool && !is_last && !own->wants_more && !own->lent.declined) {
        own_thread = NULL;
        pool_ask_for_core(pool);
        own_thread = shared;
    }
}

/* Its jobs would wait for ever for a thread whose kernel has called pthread_exit(). */
static void take_host_along(void *unused)
{
    (void)unused;
    exit(EXIT_FAILURE); // NOLINT(concurrency-mt-unsafe): as if the kernel had
}

/* False once the host is leaving. */
static bool await_core(bool spins)
{
    struct turn *turn = &own->shared->turn;
    if (spins && turn_yield(turn, TURN_IDLE))
        return true;
    if (!own->is_pinned && own->pinned_sleeps) {
        own->pinned_sleeps--;
        own->is_pinned = true;
        thread_pin();
    }
    while (!turn_sleep(turn, TURN_IDLE, SIDE_HOST, 0))
        if (is_dismissed)
            return false;
    return true;
}

static void *serve(void *thread)
{
    struct crash_stack stack;
    own = thread;
    own_thread = own->shared;
    own->is_pinned = true;
    crash_stack_use(&stack);
    this_worker.step = &own->shared->step;
    worker_enter(own->index);
    cpu_timer_init(&own->timer, own->shared);
    pthread_cleanup_push(take_host_along, NULL);
    uint64_t left_at = 0;
    for (bool spins = true; await_core(spins);) {
        /* Between hosts that take quick turns, yielding costs less than to sleep pinned. */
        spins = own->shared->may_yield &&
                (!own->shared->is_shared || (own->pinned_sleeps && now_ns() - left_at < TURN_NS));
        use_core();
        left_at = own->pinned_sleeps ? now_ns() : 0;
    }
    pthread_cleanup_pop(0);
    crash_stack_drop(&stack);
    own = NULL;
    own_thread = NULL;
    thread_unpin();
    return NULL;
}

void cores_start_thread(unsigned index, int cpu)
{
    pthread_t handle;
    if (index >= threads_used)
        threads_used = index + 1;
    int code = thread_start_on(cpu, serve, &threads[index], &handle);
    if (code)
        give_up("start a thread", code);
}

void cores_preempt(unsigned index)
{
    cpu_timer_start(&threads[index].timer);
}

void cores_serve_alone(void)
{
    serve(threads);
    has_left = true;
}

void cores_await_return(void)
{
    while (atomic_load(&present) > 0)
        usleep(RETURN_POLL_US);
    for (is_dismissed = self.is_single_threaded; is_dismissed && !has_left; usleep(RETURN_POLL_US))
        shared_futex_wake(&threads->shared->turn.word);
}
