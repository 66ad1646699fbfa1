#include "daemon/host/questions.h"

#include "daemon/base/clock.h"

#include "daemon/host/jobs/graph.h"
#include "daemon/host/link/ipc.h"
#include "daemon/host/link/tracing.h"
#include "daemon/inspect/describe.h"
#include "daemon/inspect/search.h"
#include "daemon/inspect/stop_status.h"
#include "daemon/runtime/outcome/future.h"
#include "daemon/runtime/slab/slab.h"

#include <phalanstery/inspect.h>

#include <stdlib.h>

struct descriptions {
    struct message_arena arena;
    size_t weight;
    enum detail detail;
    Phlwire__Jobs jobs;
};

static void descriptions_init(struct descriptions *all, enum detail detail, size_t room)
{
    *all = (struct descriptions){.detail = detail, .jobs = PHLWIRE__JOBS__INIT};
    all->jobs.jobs = message_arena_alloc(&all->arena, room * sizeof(void *));
}

/* Adds the outcome's description, and returns it. Returns NULL without memory. */
static Phlwire__JobInfo *describe(struct descriptions *all, struct outcome *outcome)
{
    Phlwire__JobInfo *info =
        all->jobs.jobs ? describe_outcome(&all->arena, outcome, all->detail, false, &all->weight)
                       : NULL;
    if (info)
        all->jobs.jobs[all->jobs.n_jobs++] = info;
    return info;
}

/* Sends the report. It leaves the descriptions out if they are incomplete or too large. */
static void send_descriptions(Phlwire__HostReport *report, struct descriptions *all)
{
    report->jobs = &all->jobs;
    if (all->arena.is_out_of_memory || !ipc_report(report)) {
        report->jobs = NULL;
        ipc_report(report);
    }
    message_arena_clear(&all->arena);
}

/* Whether only this host knows the outcome. The daemon has the roots and their dependencies. */
static bool is_ours(struct outcome *outcome)
{
    return outcome_is_job(outcome) ? job_of(outcome)->parent_id : future_of(outcome)->parent_id;
}

static struct outcome *find(phl_id id)
{
    struct outcome *outcome = search_find(id);
    if (!outcome || is_ours(outcome))
        return outcome;
    outcome_unref(outcome);
    return NULL;
}

/* Watches */

struct watch {
    struct waiter waiter;
    struct outcome *outcome;
    uint64_t serial;
};

static void changed(struct work *work)
{
    struct watch *watch = container_of(work, struct watch, waiter.work);
    for (bool has_stopped = false; !has_stopped;) {
        struct descriptions all;
        descriptions_init(&all, DETAIL_STATE, 1);
        const Phlwire__JobInfo *info = describe(&all, watch->outcome);
        if (all.arena.is_out_of_memory)
            host_fatal("report an outcome", -ENOMEM);
        has_stopped = info->phase == PHLWIRE__JOB_INFO__PHASE__ENDED;
        send_descriptions(HOST_REPORT(CHANGED, .serial = watch->serial), &all);
        watch->waiter.until_stopped = true;
        if (!has_stopped && outcome_subscribe(watch->outcome, &watch->waiter))
            return;
    }
    outcome_unref(watch->outcome);
    free(watch);
}

static void watch(struct outcome *outcome, uint64_t serial)
{
    struct watch *watch = malloc(sizeof *watch);
    if (!watch)
        host_fatal("watch an outcome", -ENOMEM);
    *watch = (struct watch){{.work.run = changed}, outcome_ref(outcome), serial};
    if (!outcome_subscribe(outcome, &watch->waiter))
        changed(&watch->waiter.work);
}

/* Descriptions */

static void answer_find(const Phlwire__HostCommand *question)
{
    struct descriptions all;
    struct outcome *outcome = find(question->id);
    descriptions_init(&all, DETAIL_LINKS, 1);
    const Phlwire__JobInfo *info = outcome ? describe(&all, outcome) : NULL;
    bool is_unfinished = info && info->phase != PHLWIRE__JOB_INFO__PHASE__ENDED;
    send_descriptions(HOST_REPORT(ANSWER, .serial = question->serial), &all);
    if (is_unfinished && question->kind == PHLWIRE__HOST_COMMAND__KIND__WATCH)
        watch(outcome, question->serial);
    outcome_unref(outcome);
}

static void answer_roots(const Phlwire__HostCommand *question)
{
    struct descriptions all;
    descriptions_init(&all, question->flag ? DETAIL_BLOCKERS : DETAIL_BRIEF, question->n_ids);
    for (size_t i = 0; i < question->n_ids; i++) {
        struct job *job = graph_find_root(question->records[i], question->ids[i]);
        if (job) {
            describe(&all, &job->outcome);
            outcome_unref(&job->outcome);
        }
    }
    send_descriptions(HOST_REPORT(ANSWER, .serial = question->serial), &all);
}

static void list_outcome(struct outcome *outcome, void *context)
{
    struct descriptions *all = context;
    if (is_ours(outcome) && describe_is_listed(outcome, all->detail == DETAIL_LINKS))
        describe(all, outcome);
}

static void answer_list(const Phlwire__HostCommand *question)
{
    struct descriptions all;
    size_t cursor = question->number;
    size_t pages = 0;
    descriptions_init(&all, question->flag ? DETAIL_LINKS : DETAIL_BRIEF, PAGE_WEIGHT + SLAB_PAGE);
    do
        search_visit_batch(&cursor, list_outcome, &all);
    while (cursor && ++pages < PAGE_BATCHES && all.weight < PAGE_WEIGHT);
    all.jobs.cursor = cursor;
    send_descriptions(HOST_REPORT(ANSWER, .serial = question->serial), &all);
}

/* Stopping */

void questions_force(struct job *job)
{
    if (outcome_begin_grace(&job->outcome))
        ipc_report(HOST_REPORT(FORCED, .id = job->outcome.id, .number = job->abi.self.bits));
}

static uint64_t cancel(const Phlwire__HostCommand *question)
{
    struct outcome *outcome = find(question->id);
    struct canceler canceler = {.owner = question->number};
    int when = outcome ? outcome_cancel_for_client(outcome, canceler, question->only_unstarted)
                       : PHL_AFTER_END;
    defer_run();
    if (outcome && question->flag && outcome_is_job(outcome))
        questions_force(job_of(outcome));
    outcome_unref(outcome);
    return (uint64_t)when;
}

/* Whether a pool's threads are in steps of jobs that have been told to stop, and in no others. */
static bool is_held(const struct host_thread *threads)
{
    unsigned stopping = 0;
    unsigned pending = 0;
    for (unsigned i = 0; i < this_host.memory->cpu_slot_count; i++) {
        phl_id id = atomic_load(&threads[i].step.job);
        struct outcome *outcome = id ? search_find(id) : NULL;
        if (outcome)
            ++*(outcome_state(outcome) == PHL_PENDING ? &pending : &stopping);
        outcome_unref(outcome);
    }
    return stopping > 0 && pending == 0;
}

static uint32_t find_held_pools(void)
{
    const struct host_memory *memory = this_host.memory;
    uint32_t held = is_held(memory->threads);
    for (unsigned first = memory->first_spare, bit = 2; first + 1 < memory->thread_count;
         first += memory->cpu_slot_count, bit *= 2)
        held |= is_held(&memory->threads[first]) ? bit : 0;
    return held;
}

static void answer_stop_check(const Phlwire__HostCommand *question)
{
    static const Phlwire__HostReport__StopStatus on_wire[] = {
        [STOP_NEEDS_WORKER] = PHLWIRE__HOST_REPORT__STOP_STATUS__NEEDS_WORKER,
        [STOP_WAITS] = PHLWIRE__HOST_REPORT__STOP_STATUS__WAITS,
        [STOP_RUNS] = PHLWIRE__HOST_REPORT__STOP_STATUS__RUNS,
    };
    struct job *root = question->flag ? graph_find_root(question->record, question->id) : NULL;
    struct outcome *outcome = root ? &root->outcome : question->flag ? NULL : find(question->id);
    uint64_t stop_status = PHLWIRE__HOST_REPORT__STOP_STATUS__STOPPED;
    if (outcome && outcome_is_job(outcome) && job_phase(job_of(outcome)) == PHL_STOPPING)
        stop_status = on_wire[stop_status_of(job_of(outcome))];
    outcome_unref(outcome);
    ipc_report(HOST_REPORT(ANSWER, .serial = question->serial, .number = stop_status,
                           .cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
                           .held_pools = question->number ? find_held_pools() : 0));
}

void questions_answer(const Phlwire__HostCommand *question)
{
    uint64_t number = 0;
    switch (question->kind) {
    case PHLWIRE__HOST_COMMAND__KIND__DESCRIBE_ROOTS:
        answer_roots(question);
        return;
    case PHLWIRE__HOST_COMMAND__KIND__FIND:
    case PHLWIRE__HOST_COMMAND__KIND__WATCH:
        answer_find(question);
        return;
    case PHLWIRE__HOST_COMMAND__KIND__LIST:
        answer_list(question);
        return;
    case PHLWIRE__HOST_COMMAND__KIND__CANCEL:
        number = cancel(question);
        break;
    case PHLWIRE__HOST_COMMAND__KIND__CHECK_STOP:
        answer_stop_check(question);
        return;
    default:
        tracing_send();
    }
    ipc_report(HOST_REPORT(ANSWER, .serial = question->serial, .number = number));
}
