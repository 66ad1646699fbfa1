#include "daemon/workers/executors.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char name_characters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                      "0123456789_-";

static struct executor_slot *find(struct worker_threads *worker_threads, const char *name,
                                  size_t size)
{
    for (struct executor_slot *slot = worker_threads->executor_slots;
         slot < worker_threads->executor_slots + SCHEDULERS; slot++)
        if (slot->executor && !slot->leaving && strlen(slot->name) == size &&
            memcmp(slot->name, name, size) == 0)
            return slot;
    return NULL;
}

static struct error *no_such_executor(const char *name, size_t size)
{
    return error_new(-ENOENT, "there is no executor named \"%.*s\"",
                     (int)(size < PHL_NAME_MAX ? size : PHL_NAME_MAX), name);
}

static struct error *no_such_node(uint32_t node_plus_one)
{
    return error_new(-ENODEV, "there is no NUMA node %u", node_plus_one - 1);
}

const struct executor_slot *executor_slot_of(const struct worker_threads *worker_threads,
                                             const struct cpu_slot *cpu_slot)
{
    const struct executor_slot *slot = worker_threads->executor_slots;
    while (slot->executor != atomic_load(&cpu_slot->executor))
        slot++;
    return slot;
}

/* `node` is an index, or -1 for any. */
static bool is_available(const struct worker_threads *worker_threads,
                         const struct cpu_slot *cpu_slot, int node)
{
    return atomic_load(&cpu_slot->executor) ==
               worker_threads->executor_slots[SCHEDULER_DEFAULT].executor &&
           (node < 0 || cpu_slot->node == (unsigned)node);
}

static struct error *check_room(const struct worker_threads *worker_threads, unsigned wanted,
                                int node)
{
    unsigned spare = worker_threads->executor_slots[SCHEDULER_DEFAULT].workers - 1;
    unsigned available = 0;
    for (unsigned i = 0; i < worker_threads->cpu_slot_count; i++)
        available += is_available(worker_threads, &worker_threads->cpu_slots[i], node);
    if (wanted <= available && wanted <= spare)
        return NULL;
    return error_new(-ENOSPC, "it needs %u %s, and \"default\", which keeps one, can spare %u%s",
                     wanted, wanted == 1 ? "core" : "cores", available < spare ? available : spare,
                     node < 0 ? "" : " on that node");
}

static struct error *check_plan(const char *name, const struct executor_plan *plan)
{
    size_t size = strlen(name);
    if (size == 0 || size > EXECUTOR_NAME_MAX || name[strspn(name, name_characters)] ||
        strcmp(name, "blocking") == 0)
        return error_new(
            -EINVAL,
            "an executor needs a name of up to %d letters, digits, '_' and '-' other than "
            "\"blocking\"",
            EXECUTOR_NAME_MAX);
    if (plan->workers == 0)
        return error_new(-EINVAL, "an executor needs at least one worker");
    if (plan->debug && plan->workers > 1)
        return error_new(-EINVAL, "the debug scheduler has exactly one worker");
    return NULL;
}

/* Takes the last CPU slots, which lie together and are the least likely to be whole cores. */
static struct error *create(struct worker_threads *worker_threads, const char *name,
                            const struct executor_plan *plan, int node)
{
    if (find(worker_threads, name, strlen(name)))
        return error_new(-EEXIST, "an executor named \"%s\" exists", name);
    struct error *error = check_room(worker_threads, plan->workers, node);
    if (error)
        return error;
    struct executor_slot *slot = &worker_threads->executor_slots[SCHEDULER_FIRST_NAMED];
    while (slot < worker_threads->executor_slots + SCHEDULER_FIRST_SPARE && slot->executor)
        slot++;
    if (slot == worker_threads->executor_slots + SCHEDULER_FIRST_SPARE)
        return error_new(-ENOSPC, "there are %d named executors, which is the limit",
                         SCHEDULER_FIRST_SPARE - SCHEDULER_FIRST_NAMED);
    if (!executor_slot_fill(worker_threads, slot, name, plan, NULL))
        return error_no_memory();
    for (unsigned i = worker_threads->cpu_slot_count; slot->workers < plan->workers;) {
        if (is_available(worker_threads, &worker_threads->cpu_slots[--i], node)) {
            cpu_slot_assign(&worker_threads->cpu_slots[i], slot->executor);
            slot->workers++;
        }
    }
    worker_threads->executor_slots[SCHEDULER_DEFAULT].workers -= plan->workers;
    return NULL;
}

struct error *worker_threads_create_executor(struct worker_threads *worker_threads,
                                             const char *name, const struct executor_plan *plan)
{
    int node = plan->node_plus_one
                   ? topology_find_node(&worker_threads->topology, plan->node_plus_one - 1)
                   : -1;
    if (plan->node_plus_one && node < 0)
        return no_such_node(plan->node_plus_one);
    struct error *error = check_plan(name, plan);
    if (error)
        return error;
    pthread_mutex_lock(&worker_threads->mutex);
    error = create(worker_threads, name, plan, node);
    pthread_mutex_unlock(&worker_threads->mutex);
    return error;
}

void worker_threads_hand_over_all(struct worker_threads *worker_threads)
{
    pthread_mutex_lock(&worker_threads->mutex);
    for (unsigned i = SCHEDULER_FIRST_NAMED; i < SCHEDULERS; i++)
        if (worker_threads->executor_slots[i].pool)
            worker_threads_adopt_tasks(worker_threads, worker_threads->executor_slots[i].pool);
    pthread_mutex_unlock(&worker_threads->mutex);
}

static void vacate_if_due(struct worker_threads *worker_threads, struct executor_slot *slot)
{
    struct executor_slot *target = &worker_threads->executor_slots[SCHEDULER_DEFAULT];
    if (!slot->leaving || slot->jobs > 0)
        return;
    for (unsigned i = 0; i < worker_threads->cpu_slot_count; i++)
        if (atomic_load(&worker_threads->cpu_slots[i].executor) == slot->executor)
            cpu_slot_assign(&worker_threads->cpu_slots[i], target->executor);
    target->workers += atomic_exchange(&slot->workers, 0);
    slot->generation++;
    worker_threads_adopt_tasks(worker_threads, atomic_exchange(&slot->executor, NULL));
    slot->leaving = false;
    if (worker_threads->grown)
        worker_threads->grown->run(worker_threads->grown);
}

struct error *worker_threads_destroy_executor(struct worker_threads *worker_threads,
                                              const char *name)
{
    struct error *error = NULL;
    pthread_mutex_lock(&worker_threads->mutex);
    struct executor_slot *slot = find(worker_threads, name, strlen(name));
    if (!slot) {
        error = no_such_executor(name, strlen(name));
    } else if (slot == &worker_threads->executor_slots[SCHEDULER_DEFAULT]) {
        error = error_new(-EINVAL, "the executor \"default\" always exists");
    } else {
        slot->leaving = true;
        vacate_if_due(worker_threads, slot);
    }
    pthread_mutex_unlock(&worker_threads->mutex);
    return error;
}

struct error *worker_threads_place(struct worker_threads *worker_threads,
                                   struct placement *placement, const char *name, size_t size,
                                   uint32_t node_plus_one)
{
    int node =
        node_plus_one ? topology_find_node(&worker_threads->topology, node_plus_one - 1) : -1;
    if (node_plus_one && node < 0)
        return no_such_node(node_plus_one);
    if (node_plus_one)
        placement->node = (uint8_t)(node + 1);
    if (size == 0)
        return NULL;
    pthread_mutex_lock(&worker_threads->mutex);
    struct executor_slot *slot = find(worker_threads, name, size);
    if (slot) {
        placement->executor = placement->scheduler =
            (uint8_t)(slot - worker_threads->executor_slots);
        placement->counted = placement->executor != SCHEDULER_DEFAULT;
        slot->jobs += placement->counted;
    }
    pthread_mutex_unlock(&worker_threads->mutex);
    return slot ? NULL : no_such_executor(name, size);
}

const struct executor_slot *executor_slot(const struct worker_threads *worker_threads,
                                          unsigned index, uint32_t generation)
{
    const struct executor_slot *slot = &worker_threads->executor_slots[index];
    return slot->executor && slot->generation == generation
               ? slot
               : &worker_threads->executor_slots[SCHEDULER_DEFAULT];
}

void worker_threads_submit(struct worker_threads *worker_threads, struct task *task,
                           uint32_t generation, enum readiness readiness)
{
    unsigned index = task->placement.scheduler;
    if (index == SCHEDULER_DEFAULT || index == SCHEDULER_BLOCKING) {
        schedulers[index]->ready(schedulers[index], task, readiness);
        return;
    }
    pthread_mutex_lock(&worker_threads->mutex);
    struct scheduler *scheduler =
        &executor_slot(worker_threads, index, generation)->executor->scheduler;
    scheduler->ready(scheduler, task, readiness);
    pthread_mutex_unlock(&worker_threads->mutex);
}

void worker_threads_unplace(struct worker_threads *worker_threads, struct placement placement)
{
    pthread_mutex_lock(&worker_threads->mutex);
    worker_threads->executor_slots[placement.executor].jobs--;
    vacate_if_due(worker_threads, &worker_threads->executor_slots[placement.executor]);
    pthread_mutex_unlock(&worker_threads->mutex);
}
