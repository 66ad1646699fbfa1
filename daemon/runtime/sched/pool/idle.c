/*
 * A worker without a task searches for a short while, and then sleeps. The search is short because
 * clients share the cores with the workers. A nap is a sleep with a timeout.
 *
 * Whoever offers a task wakes a sleeper only if nobody is searching (wake.h). So a searcher
 * announces its sleep and then looks once more, and one that finds a task wakes the next if there
 * is more to do. A push onto a worker's own deque has no fence, and that last look can miss it. The
 * task is not lost, since its own worker runs it, and a first sleep beside a busy worker is a nap.
 *
 * While clients rely on being polled and a worker is idle, one worker searches or naps. If that one
 * sees the others stuck in long steps, it has the clients use the doorbell, and sleeps without a
 * timeout. So does the last worker to sleep. An idle daemon therefore makes no wake-ups.
 *
 * Moving a tiny job to another core costs more than running it. So a thief watches its victim for a
 * moment, and leaves a short deque alone if the victim is fast. It leaves the rings to fast workers
 * too, once a batch from there has given it nothing to run. It then naps without asking to be
 * woken, since every push would wake it.
 */
#include "daemon/runtime/sched/pool/idle.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/sched/pool/slice.h"
#include "daemon/runtime/sched/pool/take.h"
#include "daemon/runtime/sched/pool/wake.h"
#include "daemon/runtime/thread/context.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SEARCH_NS = 50000,
    FIRST_NAP_NS = 100000,
    LONGEST_NAP_NS = 500000,
    WATCH_NS = 1500,

    FAST_JOBS = 2,      /* more than this in WATCH_NS is fast */
    LONG_BACKLOG = 256, /* worth sharing however fast */
};

/* The state of one call of idle_find_task(). */
struct search {
    struct worker *worker;
    bool declined; /* it has left tasks to a fast worker */
    uint64_t nap;  /* the length of its last nap, or 0 */
    uint64_t others_steps;
};

static void futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t ns)
{
    struct timespec timeout = timespec_of(ns);
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, ns ? &timeout : NULL);
}

static unsigned clients_polled(const struct pool *pool)
{
    return pool->ingress->count_polled(pool->ingress);
}

static void spin_briefly(void)
{
    for (uint64_t end = now_ns() + WATCH_NS; now_ns() < end;)
        cpu_relax();
}

static int64_t top_of(const struct deque *deque)
{
    return atomic_load_explicit(&deque->top, memory_order_relaxed);
}

/* Whether the victim will soon have run the tasks in that deque itself. */
static bool is_fast(const struct worker *victim, const struct deque *deque)
{
    bool of_clients = deque == &victim->jobs;
    /* The jobs of several clients share little, and so are cheap to move. */
    if (of_clients && (worker_has_long_jobs(victim) || clients_polled(victim->pool) > 1))
        return false;
    int64_t top = top_of(&victim->children);
    uint64_t steps = atomic_load_explicit(&victim->steps, memory_order_relaxed);
    spin_briefly();
    int64_t children = top_of(&victim->children) - top;
    if (!of_clients)
        return children > FAST_JOBS;
    /* Count steps, since successors bypass the deque. But children hold the deque up. */
    return children == 0 &&
           atomic_load_explicit(&victim->steps, memory_order_relaxed) - steps > FAST_JOBS;
}

static struct task *steal_from(struct search *search, const struct worker *victim,
                               struct deque *deque)
{
    int64_t length = deque_length(deque);
    if (length <= 0)
        return NULL;
    if (length < LONG_BACKLOG && is_fast(victim, deque)) {
        search->declined = true;
        return NULL;
    }
    const struct worker *thief = search->worker;
    unsigned node = victim->cpu_slot->node;
    if (!pool_may_take_from(thief, node))
        return NULL;
    return slice_enter(search->worker, deque_take(deque));
}

/* Steals on the thief's own node if `near`, and otherwise on nodes where no worker is idle. */
static struct task *steal(struct search *search, bool near)
{
    struct worker *thief = search->worker;
    unsigned count = thief->pool->worker_count;
    unsigned first = ++thief->rotation;
    struct task *task = NULL;
    for (unsigned i = 0; !task && i < count; i++) {
        struct worker *victim = &thief->pool->workers[(first + i) % count];
        if (victim == thief || (victim->cpu_slot->node == thief->cpu_slot->node) != near)
            continue;
        task = steal_from(search, victim, &victim->children);
        if (!task)
            task = steal_from(search, victim, &victim->jobs);
    }
    return task;
}

/* How many steps the workers have made since this search last asked. */
static uint64_t others_steps(struct search *search)
{
    struct pool *pool = search->worker->pool;
    uint64_t before = search->others_steps;
    search->others_steps = 0;
    for (unsigned i = 0; i < pool->worker_count; i++)
        search->others_steps += atomic_load_explicit(&pool->workers[i].steps, memory_order_relaxed);
    return search->others_steps - before;
}

/* Decides, for a worker that has announced its sleep, whether it must come back by itself. */
static bool must_nap(struct search *search)
{
    struct pool *pool = search->worker->pool;
    bool moving = others_steps(search) > 0 || atomic_load(&pool->searching) > 0;
    if (search->declined)
        return true;
    if (atomic_load(&pool->asleep) == pool->worker_count)
        return false;
    return search->nap == 0 ||
           (moving && clients_polled(pool) > 0 && atomic_load(&pool->napping) == 0);
}

static bool may_sleep_untimed(struct pool *pool)
{
    bool covered =
        atomic_load(&pool->asleep) < pool->worker_count && atomic_load(&pool->napping) > 0;
    return covered || pool->ingress->rest(pool->ingress);
}

/* Returns true if another thread woke the worker. */
static bool sleep_or_nap(struct search *search)
{
    struct worker *worker = search->worker;
    struct pool *pool = worker->pool;
    uint32_t state = search->declined ? WATCHING : WAKEABLE;
    debug_assert(!worker->cpu_slot->lent && !worker->next);
    context_leave();
    slice_stop(worker);
    quota_return_credit();
    worker_set_long_jobs(worker, false);
    atomic_fetch_add(&pool->asleep, 1);
    if (state == WAKEABLE)
        atomic_fetch_add(&pool->wakeable, 1);
    atomic_store(&worker->sleep, state);
    atomic_fetch_sub(&pool->searching, 1);

    if (!pool_has_shared_task(pool) && (search->declined || !pool_has_task_in_deque(pool)) &&
        !worker_is_recalled(worker)) {
        if (must_nap(search)) {
            search->nap = search->nap ? 2 * search->nap : FIRST_NAP_NS;
            if (search->nap > LONGEST_NAP_NS)
                search->nap = LONGEST_NAP_NS;
            atomic_fetch_add(&pool->napping, 1);
            futex_wait(&worker->sleep, state, search->nap);
            atomic_fetch_sub(&pool->napping, 1);
        } else if (may_sleep_untimed(pool)) {
            worker_sleeps();
            futex_wait(&worker->sleep, state, 0);
            worker_wakes();
        }
    }
    atomic_fetch_sub(&pool->asleep, 1);
    return !pool_mark_awake(worker, state);
}

static bool others_are_fast(struct search *search)
{
    struct pool *pool = search->worker->pool;
    int64_t busy =
        (int64_t)pool->worker_count - atomic_load(&pool->asleep) - atomic_load(&pool->searching);

    if (busy <= 0 || others_steps(search) == 0)
        return false;
    spin_briefly();
    return others_steps(search) > (uint64_t)(FAST_JOBS * busy);
}

/*
 * Jobs that only queue up behind those of a fast worker are best admitted into its own cache. And
 * admitting far ahead of what can run only fills cold memory, so stealing goes first then.
 */
static struct task *admit(struct search *search)
{
    struct worker *worker = search->worker;
    struct task *task = pool_take_local(worker);
    for (bool more = true; !task && more;) {
        if (worker->last_batch_blocked)
            task = steal(search, true);
        if (task || search->declined)
            break;
        task = pool_admit(worker, &more);
        search->declined =
            !task && more && !worker_has_long_jobs(worker) && others_are_fast(search);
        more &= !search->declined;
    }
    return task;
}

static struct task *search_once(struct search *search)
{
    struct task *task = admit(search);
    if (!task)
        task = steal(search, true);
    if (!task && search->worker->pool->node_count > 0) {
        task = pool_take_for_busy_node(search->worker);
        task = task ? task : steal(search, false);
    }
    return task ? task : pool_take_background(search->worker);
}

/* The last searcher to find a job passes the search on, if there may be more to find. */
static void stop_searching(struct pool *pool)
{
    if (atomic_fetch_sub(&pool->searching, 1) > 1 || atomic_load(&pool->wakeable) == 0)
        return;
    if (pool_has_task(pool) || (clients_polled(pool) > 0 && atomic_load(&pool->napping) == 0))
        pool_wake_one(pool);
}

/* The search in a host. It goes on only while others run tasks that could make some ready. */
static struct task *search_on_lent_core(struct search *search)
{
    struct worker *worker = search->worker;
    struct core_source *cores = worker->pool->executor.cores;
    struct task *task;
    worker->pool->ingress->poll(worker->pool->ingress); /* new jobs may have a higher priority */
    for (uint64_t began = 0; !(task = search_once(search)) && !search->declined &&
                             !worker_must_return_core(worker) && pool_is_busy(worker->pool);) {
        uint64_t now = now_ns();
        began = began ? began : now;
        if (now - began > SEARCH_NS)
            break;
        cores->idling(cores, now, now - began);
    }
    worker->cpu_slot->lent->declined = !task && search->declined;
    if (task)
        stop_searching(worker->pool);
    else
        atomic_fetch_sub(&worker->pool->searching, 1);
    return task;
}

OWN_PATH struct task *idle_find_task(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct search search = {.worker = worker};
    struct task *task = NULL;
    slice_stop(worker);
    if (worker->cpu_slot->lent) {
        atomic_fetch_add(&pool->searching, 1);
        return search_on_lent_core(&search);
    }
    worker_report_completions();
    if (pool->node_count > 0)
        atomic_store(&worker->idle, true);
    atomic_fetch_add(&pool->searching, 1);
    for (bool spins = true; !task && !worker_is_recalled(worker);) {
        search.declined = false;
        uint64_t end = 0;
        while (!(task = search_once(&search)) && spins && !search.declined) {
            uint64_t now = now_ns();
            end = end ? end : now + SEARCH_NS;
            /* A host's thread would soon preempt this one, and nobody wakes a searcher. */
            if (now > end ||
                now < atomic_load_explicit(&worker->cpu_slot->taken_until, memory_order_relaxed))
                break;
        }
        if (!task)
            spins = sleep_or_nap(&search);
        if (spins)
            search.nap = 0;
    }
    worker->counts_as_idle = pool->node_count > 0 && task && task->kind == TASK_CALL;
    if (pool->node_count > 0 && !worker->counts_as_idle)
        atomic_store(&worker->idle, false);
    stop_searching(pool);
    return task;
}
