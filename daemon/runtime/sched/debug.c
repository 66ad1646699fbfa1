/* The mutex guards all of struct debug. It is dropped while a task runs. */
#include "daemon/runtime/sched/debug.h"

#include "daemon/base/clock.h"
#include "daemon/runtime/job/worker.h"
#include "daemon/runtime/sched/task_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LEVELS = 4, /* high, normal, low, yielded */
    WINDOW = 4096,
    PASS_OVER_MAX = 64, /* steps for which a level may be passed over */
};

#define HOLD_NS NS_PER_SECOND

/* The ready tasks of one priority. The next is drawn from `window`, which has the oldest. */
struct level {
    struct task *window[WINDOW];
    size_t size;
    struct task_list rest;
    unsigned passed_over;
};

struct debug {
    struct executor executor;
    struct ingress *ingress;
    pthread_t creator;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    uint64_t seed, draws;
    size_t ready;
    uint64_t held_until; /* 0 unless jobs are held back */
    bool stepping;
    struct level levels[LEVELS];
};

static struct debug *debug_of(struct executor *executor)
{
    return container_of(executor, struct debug, executor);
}

static void debug_ready(struct scheduler *scheduler, struct task *task, enum readiness readiness)
{
    struct debug *debug = container_of(scheduler, struct debug, executor.scheduler);
    int level = readiness == READY_YIELDED ? LEVELS - 1 : PHL_PRIORITY_HIGH - task_priority(task);
    struct core_source *cores = debug->executor.cores;
    struct core_request request = {
        .count = 1, .priority = task_priority(task), .yielded = readiness == READY_YIELDED};
    pthread_mutex_lock(&debug->mutex);
    bool is_idle = debug->ready == 0 && !debug->stepping;
    bool is_for_loop =
        pthread_equal(pthread_self(), debug->creator) || worker_index() == WORKER_UNLISTED;
    if (debug->ingress && is_for_loop && (is_idle || debug->held_until))
        debug->held_until = now_ns() + HOLD_NS;
    task_list_append(&debug->levels[level].rest, task);
    if (debug->ready++ == 0)
        pthread_cond_broadcast(&debug->changed);
    pthread_mutex_unlock(&debug->mutex);
    if (cores)
        cores->ask(cores, request);
}

/* SplitMix64's mixing of the seed and the number of draws so far. */
static uint64_t draw(struct debug *debug)
{
    uint64_t bits = debug->seed + ++debug->draws * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static struct level *choose_level(struct debug *debug)
{
    struct level *chosen = NULL;
    for (struct level *level = debug->levels; level < debug->levels + LEVELS; level++) {
        if (level->size == 0 && !level->rest.first)
            continue;
        if (++level->passed_over > PASS_OVER_MAX || !chosen)
            chosen = level;
    }
    if (chosen)
        chosen->passed_over = 0;
    return chosen;
}

static struct task *choose_task(struct debug *debug)
{
    struct level *level = choose_level(debug);
    debug->ready--;
    if (debug->seed == 0)
        return task_list_take(&level->rest);
    while (level->size < WINDOW && level->rest.first)
        level->window[level->size++] = task_list_take(&level->rest);
    struct task **slot = &level->window[draw(debug) % level->size];
    struct task *task = *slot;
    *slot = level->window[--level->size];
    return task;
}

static void run_one(struct debug *debug)
{
    struct task *task = choose_task(debug);
    debug->held_until = 0;
    debug->stepping = true;
    pthread_mutex_unlock(&debug->mutex);
    task_run(task);

    worker_report_completions();
    pthread_mutex_lock(&debug->mutex);
    debug->stepping = false;
    if (debug->ready == 0 && debug->ingress)
        debug->ingress->went_idle(debug->ingress);
}

static void debug_work(struct executor *executor, const struct cpu_slot *cpu_slot)
{
    struct debug *debug = debug_of(executor);
    pthread_mutex_lock(&debug->mutex);
    if (executor->cores && atomic_load(cpu_slot->lent->recall) == RECALL_AT_ONCE)
        cpu_slot->lent->declined = true;
    else if (executor->cores && debug->ready > 0)
        run_one(debug);
    while (!executor->cores && atomic_load(&cpu_slot->executor) == executor) {
        struct timespec until = timespec_of(debug->held_until);
        if (debug->ready == 0) {
            worker_sleeps();
            pthread_cond_wait(&debug->changed, &debug->mutex);
            worker_wakes();
        } else if (debug->held_until > now_ns()) {
            pthread_cond_timedwait(&debug->changed, &debug->mutex, &until);
        } else {
            run_one(debug);
        }
    }
    pthread_mutex_unlock(&debug->mutex);
}

static void debug_recall(struct executor *executor, const struct cpu_slot *cpu_slot)
{
    (void)cpu_slot;
    struct debug *debug = debug_of(executor);
    pthread_mutex_lock(&debug->mutex);
    pthread_cond_broadcast(&debug->changed);
    pthread_mutex_unlock(&debug->mutex);
}

static struct task *debug_take_leftover(struct executor *executor)
{
    struct debug *debug = debug_of(executor);
    pthread_mutex_lock(&debug->mutex);
    struct task *task = debug->ready > 0 ? choose_task(debug) : NULL;
    pthread_mutex_unlock(&debug->mutex);
    return task;
}

static bool debug_let_run(struct executor *executor)
{
    struct debug *debug = debug_of(executor);
    pthread_mutex_lock(&debug->mutex);
    bool busy = debug->ready > 0 || debug->stepping;
    debug->held_until = 0;
    if (busy)
        pthread_cond_signal(&debug->changed);
    pthread_mutex_unlock(&debug->mutex);
    return busy;
}

/* This executor never polls the ingress, and leaves admission to the event loop. */
static void debug_ingress_woke(struct executor *executor)
{
    (void)executor;
}

static void debug_free(struct executor *executor)
{
    struct debug *debug = debug_of(executor);
    pthread_cond_destroy(&debug->changed);
    free(debug);
}

void debug_executor_reseed(struct executor *executor, uint64_t seed)
{
    struct debug *debug = debug_of(executor);
    pthread_mutex_lock(&debug->mutex);
    (void)snprintf(executor->description, sizeof executor->description, "debug:%" PRIu64, seed);
    debug->seed = seed;
    debug->draws = 0;
    pthread_mutex_unlock(&debug->mutex);
}

struct executor *debug_executor_new(uint64_t seed, struct ingress *ingress)
{
    struct debug *debug = calloc(1, sizeof *debug);
    if (!debug)
        return NULL;
    debug->executor = (struct executor){
        .scheduler.ready = debug_ready,
        .steps_singly = true,
        .work = debug_work,
        .recall = debug_recall,
        .take_leftover = debug_take_leftover,
        .ingress_woke = debug_ingress_woke,
        .let_run = ingress ? debug_let_run : NULL,
        .free = debug_free,
    };
    debug->ingress = ingress;
    debug->creator = pthread_self();
    pthread_mutex_init(&debug->mutex, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&debug->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    debug_executor_reseed(&debug->executor, seed);
    return &debug->executor;
}
