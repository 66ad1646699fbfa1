#include "daemon/workers/worker_threads.h"

#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/sched/blocking.h"
#include "daemon/runtime/sched/debug.h"
#include "daemon/runtime/sched/pool/pool.h"
#include "daemon/runtime/thread/crash.h"
#include "daemon/runtime/thread/thread.h"
#include "daemon/workers/cgroup.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* This thread's CPU slot and executor. The slot may already be assigned to another executor. */
static _Thread_local const struct cpu_slot *own_cpu_slot;
static _Thread_local struct executor *own_executor;

enum need worker_threads_needs_thread(bool is_occupied)
{
    if (own_executor && own_executor->needs_thread)
        return own_executor->needs_thread(own_executor, is_occupied);
    return own_executor && atomic_load(&own_cpu_slot->executor) != own_executor ? NEED_SOON
                                                                                : NEED_NONE;
}

void worker_threads_charge(int64_t nanoseconds)
{
    if (own_executor && own_executor->charge)
        own_executor->charge(own_executor, nanoseconds);
}

int worker_threads_own_cpu(const struct worker_threads *worker_threads)
{
    if (!own_executor)
        return CPU_ANY;
    return worker_threads->keeps_to_nodes ? sched_getcpu() : own_cpu_slot->cpu;
}

bool worker_threads_serves_default(const struct worker_threads *worker_threads)
{
    return own_executor == worker_threads->executor_slots[SCHEDULER_DEFAULT].executor;
}

void cpu_slot_set_interrupt(struct work *interrupt)
{
    if (own_executor && own_executor->set_interrupt)
        own_executor->set_interrupt(own_executor, interrupt);
}

void cpu_slot_assign(struct cpu_slot *cpu_slot, struct executor *executor)
{
    struct executor *before = atomic_exchange(&cpu_slot->executor, executor);
    if (before && before->recall)
        before->recall(before, cpu_slot);
}

bool executor_slot_fill(struct worker_threads *worker_threads, struct executor_slot *slot,
                        const char *name, const struct executor_plan *plan, struct ingress *ingress)
{
    assert(!slot->executor);
    if (plan->debug && slot->debug)
        debug_executor_reseed(slot->debug, plan->seed);
    else if (plan->debug)
        slot->debug = debug_executor_new(plan->seed, ingress);
    else if (!slot->pool)
        slot->pool = pool_new(worker_threads->cpu_slots, worker_threads->cpu_slot_count,
                              worker_threads->topology.node_count, ingress);
    struct executor *executor = plan->debug ? slot->debug : slot->pool;
    if (!executor)
        return false;
    slot->seed = plan->seed;
    slot->generation++;
    slot->executor = executor;
    (void)snprintf(slot->name, sizeof slot->name, "%s", name);
    schedulers[slot - worker_threads->executor_slots] = &slot->executor->scheduler;
    return true;
}

void worker_threads_adopt_tasks(struct worker_threads *worker_threads, struct executor *executor)
{
    struct executor *target = worker_threads->executor_slots[SCHEDULER_DEFAULT].executor;
    for (unsigned i = 0; i < worker_threads->cpu_slot_count; i++)
        if (atomic_load(&worker_threads->cpu_slots[i].executor) == executor)
            return;
    for (struct task *task; executor != target && (task = executor->take_leftover(executor));)
        target->scheduler.ready(&target->scheduler, task, READY_SHARED);
}

static void bind_to_node(const struct topology *topology, unsigned node, struct cpu_mask *cpus)
{
    CPU_ZERO_S(sizeof *cpus, cpus->sets);
    for (unsigned i = 0; i < topology->processor_count; i++)
        if (topology->processors[i].node == node)
            CPU_SET_S((size_t)topology->processors[i].cpu, sizeof *cpus, cpus->sets);
    thread_set_cpus(cpus);
    thread_pin();
}

static void *thread_main(void *context)
{
    struct worker_threads *worker_threads = context;
    const struct cpu_slot *cpu_slot = own_cpu_slot =
        &worker_threads->cpu_slots[worker_threads->started];
    char name[16];
    struct crash_stack stack;
    struct cpu_mask cpus;
    crash_stack_use(&stack);
    if (worker_threads->keeps_to_nodes)
        bind_to_node(&worker_threads->topology, cpu_slot->node, &cpus);
    (void)snprintf(name, sizeof name, "worker %u", cpu_slot->index % 100000);
    pthread_setname_np(pthread_self(), name);
    worker_enter(cpu_slot->index);
    sem_post(&worker_threads->entered);
    while ((own_executor = atomic_load(&cpu_slot->executor))) {
        own_executor->work(own_executor, cpu_slot);
        pthread_mutex_lock(&worker_threads->mutex);
        worker_threads_adopt_tasks(worker_threads, own_executor);
        pthread_mutex_unlock(&worker_threads->mutex);
    }
    worker_leave();
    crash_stack_drop(&stack);
    return NULL;
}

/* Pins only if no processor is spare. Otherwise Linux knows better which of them are free. */
static struct error *make_cpu_slots(struct worker_threads *worker_threads, unsigned count,
                                    bool may_pin)
{
    const struct topology *topology = &worker_threads->topology;
    if (count == 0) {
        unsigned quota = cpu_quota("/proc/self");
        count = quota > 0 && quota < topology->processor_count ? quota : topology->processor_count;
    }
    worker_threads->cpu_slots = calloc(count, sizeof *worker_threads->cpu_slots);
    worker_threads->threads = calloc(count, sizeof *worker_threads->threads);
    if (!worker_threads->cpu_slots || !worker_threads->threads)
        return error_from_code(-ENOMEM);
    worker_threads->cpu_slot_count = count;
    bool pinned = may_pin && count >= topology->processor_count;
    for (unsigned i = 0; i < count; i++) {
        struct processor processor = topology->processors[i % topology->processor_count];
        worker_threads->cpu_slots[i] =
            (struct cpu_slot){NULL, i, pinned ? processor.cpu : CPU_ANY, processor.node, NULL, 0};
        worker_threads->keeps_to_nodes |= !pinned && processor.cpu != CPU_ANY &&
                                          processor.node != worker_threads->cpu_slots[0].node;
    }
    return NULL;
}

struct error *worker_threads_init(struct worker_threads *worker_threads,
                                  const struct executor_plan *plan, unsigned blocking_threads,
                                  struct ingress *ingress, struct executor *test_executor)
{
    *worker_threads = (struct worker_threads){.blocking_threads = blocking_threads,
                                              .mutex = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&worker_threads->entered, 0, 0);
    struct executor_slot *slot = &worker_threads->executor_slots[SCHEDULER_DEFAULT];
    struct error *error = topology_init(&worker_threads->topology);
    if (!error)
        error = make_cpu_slots(worker_threads, plan->debug || test_executor ? 1 : plan->workers,
                               !plan->debug);
    if (error)
        return error;
    own_cpu_slot = worker_threads->cpu_slots;
    slot->pool = own_executor = test_executor;
    schedulers[SCHEDULER_BLOCKING] = worker_threads->blocking =
        blocking_new(worker_threads->cpu_slot_count, blocking_threads);
    if (!worker_threads->blocking ||
        !executor_slot_fill(worker_threads, slot, "default", plan, ingress))
        return error_from_code(-ENOMEM);
    slot->workers = worker_threads->cpu_slot_count;
    for (unsigned i = 0; i < worker_threads->cpu_slot_count; i++)
        cpu_slot_assign(&worker_threads->cpu_slots[i], slot->executor);
    for (; !test_executor && worker_threads->started < worker_threads->cpu_slot_count;
         worker_threads->started++) {
        int code =
            thread_start_on(worker_threads->cpu_slots[worker_threads->started].cpu, thread_main,
                            worker_threads, &worker_threads->threads[worker_threads->started]);
        if (code)
            return error_from_code(code);
        TEMP_FAILURE_RETRY(sem_wait(&worker_threads->entered));
    }
    return NULL;
}

void worker_threads_stop(struct worker_threads *worker_threads)
{
    blocking_free(worker_threads->blocking);
    schedulers[SCHEDULER_BLOCKING] = worker_threads->blocking = NULL;
    pthread_mutex_lock(&worker_threads->mutex);
    for (unsigned i = 0; i < worker_threads->cpu_slot_count; i++)
        cpu_slot_assign(&worker_threads->cpu_slots[i], NULL);
    pthread_mutex_unlock(&worker_threads->mutex);
    for (; worker_threads->started > 0; worker_threads->started--)
        pthread_join(worker_threads->threads[worker_threads->started - 1], NULL);
}

void worker_threads_deinit(struct worker_threads *worker_threads)
{
    for (struct executor_slot *slot = worker_threads->executor_slots;
         slot < worker_threads->executor_slots + SCHEDULERS; slot++) {
        if (slot->pool)
            slot->pool->free(slot->pool);
        if (slot->debug)
            slot->debug->free(slot->debug);
    }
    free(worker_threads->cpu_slots);
    free(worker_threads->threads);
    topology_deinit(&worker_threads->topology);
}
