#include "daemon/host/jobs/local_executors.h"

#include "daemon/host/link/ipc.h"
#include "daemon/runtime/sched/blocking.h"
#include "daemon/runtime/sched/debug.h"
#include "daemon/runtime/sched/pool/pool.h"

#include <stdlib.h>

/* The host's counterpart of the daemon's executor with the same index. */
struct executor_slot {
    struct core_source source;
    _Atomic uint32_t generation;
    _Atomic(struct executor *) current; /* `pool` or `debug` */
    struct executor *pool, *debug;
};

static struct executor_slot executors[SCHEDULERS];
static pthread_mutex_t executors_mutex = PTHREAD_MUTEX_INITIALIZER; /* guards changing a slot */
static struct cpu_slot *cpu_slots;                                  /* one for each runner */
static unsigned cpu_slot_count;                                     /* in one pool */
static struct ingress *ingress;

_Thread_local bool is_admitting_records;

static bool steps_singly(unsigned scheduler)
{
    return scheduler == SCHEDULER_BLOCKING || this_host.memory->executors[scheduler].steps_singly;
}

static void request_cores(struct core_source *source, struct core_request request)
{
    unsigned scheduler = (unsigned)(container_of(source, struct executor_slot, source) - executors);
    if (is_admitting_records && steps_singly(scheduler))
        return;
    ipc_post(
        (struct message){.kind = MESSAGE_WANT_CORES, .index = scheduler, .size = sizeof request},
        &request);
    if (this_runner && (this_runner->lent.is_leaving ||
                        (this_runner->shared->is_for_one_step && !this_worker.is_busy)))
        this_runner->wants_more = true;
    else if (!this_runner || request.priority == PHL_PRIORITY_HIGH || request.node ||
             !atomic_load(&this_host.memory->executors[scheduler].is_all_lent))
        ipc_flush();
}

static struct cpu_slot *cpu_slots_of(const struct executor_slot *slot)
{
    ptrdiff_t spare = slot - &executors[SCHEDULER_FIRST_SPARE];
    return spare < 0 ? cpu_slots
                     : cpu_slots + this_host.memory->first_spare + (size_t)spare * cpu_slot_count;
}

static struct executor *make_executor(struct executor_slot *slot, const struct executor_kind *kind)
{
    if (kind->steps_singly && slot->debug) {
        debug_executor_reseed(slot->debug, kind->seed);
    } else if (kind->steps_singly) {
        if ((slot->debug = debug_executor_new(kind->seed, NULL)))
            slot->debug->cores = &slot->source;
    } else if (!slot->pool && (slot->pool = pool_new(cpu_slots_of(slot), cpu_slot_count,
                                                     this_host.memory->node_count, ingress))) {
        pool_borrow_cores(slot->pool, &slot->source);
    }
    return kind->steps_singly ? slot->debug : slot->pool;
}

/* An executor that has been replaced gets no more loans, so `default` takes its leftover tasks. */
COLD_PATH static void move_leftovers(const struct executor_slot *slot, struct executor *executor)
{
    struct executor *fallback = executors[SCHEDULER_DEFAULT].current;
    pthread_mutex_lock(&executors_mutex);
    for (struct task *task;
         executor != slot->current && (task = executor->take_leftover(executor));) {
        task->placement = (struct placement){SCHEDULER_DEFAULT, SCHEDULER_DEFAULT, 0, false};
        fallback->scheduler.ready(&fallback->scheduler, task, READY_SHARED);
    }
    pthread_mutex_unlock(&executors_mutex);
}

COLD_PATH static void update_executor(unsigned index)
{
    struct executor_slot *slot = &executors[index];

    pthread_mutex_lock(&executors_mutex);
    uint32_t generation = atomic_load(&this_host.memory->executors[index].generation);
    struct executor *before = slot->current;
    if (slot->generation != generation) {
        struct executor *executor = make_executor(slot, &this_host.memory->executors[index]);
        if (!executor)
            host_fatal("make a scheduler", -ENOMEM);
        schedulers[index] = &executor->scheduler;
        slot->current = executor;
        slot->generation = generation;
    }
    pthread_mutex_unlock(&executors_mutex);
    if (before)
        move_leftovers(slot, before);
}

void local_executor_prepare(unsigned index)
{
    if (unlikely(atomic_load_explicit(&executors[index].generation, memory_order_acquire) !=
                 atomic_load_explicit(&this_host.memory->executors[index].generation,
                                      memory_order_relaxed)))
        update_executor(index);
}

struct executor *local_executor_work(unsigned index)
{
    if (index == SCHEDULER_BLOCKING) {
        blocking_run_one(schedulers[index]);
        return NULL;
    }
    local_executor_prepare(index);
    struct executor *executor = executors[index].current;
    atomic_store_explicit(&cpu_slots[this_runner->index].executor, executor, memory_order_relaxed);
    executor->work(executor, &cpu_slots[this_runner->index]);
    if (unlikely(executor != executors[index].current))
        move_leftovers(&executors[index], executor);
    return executor->steps_singly ? NULL : executor;
}

void local_executors_init(struct runner *runners, struct ingress *records)
{
    const struct host_memory *memory = this_host.memory;
    ingress = records;
    cpu_slot_count = this_host.is_single_threaded ? 1 : memory->cpu_slot_count;
    cpu_slots = calloc(memory->thread_count, sizeof *cpu_slots);
    for (unsigned i = 0; i < SCHEDULERS; i++)
        executors[i].source = (struct core_source){request_cores, runner_idle};
    schedulers[SCHEDULER_BLOCKING] = blocking_new_on(&executors[SCHEDULER_BLOCKING].source);
    if (!cpu_slots || !schedulers[SCHEDULER_BLOCKING])
        host_fatal("start", -ENOMEM);

    for (unsigned i = 0; i < memory->thread_count; i++) {
        unsigned index = i < memory->first_spare ? i : (i - memory->first_spare) % cpu_slot_count;
        if (index < cpu_slot_count)
            cpu_slots[i] = (struct cpu_slot){.index = index,
                                             .node = memory->threads[index].cpu_slot_node,
                                             .lent = &runners[i].lent};
    }
}
