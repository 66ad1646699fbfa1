#include "daemon/inspect/describe.h"

#include "daemon/inspect/links.h"
#include "daemon/inspect/search.h"
#include "daemon/inspect/wire.h"
#include "daemon/io/event/wait.h"
#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/metadata.h"
#include "daemon/runtime/user/names.h"
#include "proto/frame.h"

#include <phalanstery/inspect.h>

enum {
    EXPLANATION_MAX = 256,
    EFFORT_PER_WEIGHT = 128,
};

static int phase_of(struct outcome *outcome)
{
    if (outcome_is_job(outcome))
        return job_phase(job_of(outcome));
    uint32_t word = outcome_word_stable(outcome);
    if (!(word & OUTCOME_STATE))
        return PHL_WAITING;
    return word & OUTCOME_STOPPED ? PHL_ENDED : PHL_STOPPING;
}

static void describe_state(struct message_arena *arena, Phlwire__JobInfo *info,
                           struct outcome *outcome)
{
    Phlwire__Settled settled;
    Phlwire__Error error;
    int phase;
    /* The outcome may settle between the two reads, and state and phase must agree. */
    do {
        wire_outcome(&settled, &error, 0, outcome);
        phase = phase_of(outcome);
    } while (settled.state == PHLWIRE__STATE__PENDING && phase >= PHL_STOPPING);
    info->state = settled.state;
    info->phase = (Phlwire__JobInfo__Phase)phase;
    if (outcome->type->kind != PHL_KIND_BUFFER)
        info->result = message_arena_copy(arena, settled.result);
    if (settled.error)
        info->error = message_arena_copy_error(arena, outcome->error);
}

static void describe_job(struct message_arena *arena, Phlwire__JobInfo *info, struct job *job)
{
    struct times times = metadata_times(job);
    info->parent = job->parent_id;
    info->label = message_arena_copy(arena, wire_text(metadata_label(job)));
    info->pid = job->pid;
    info->priority = (int32_t)task_priority(&job->task);
    info->flags = job->flags;
    info->started = (outcome_word(&job->outcome) & OUTCOME_STARTED) != 0;
    info->submitted_at = times.submitted;
    info->started_at = times.started;
    info->ended_at = times.ended;
    info->run_time = times.run_time;
    info->steps = times.steps;
    metadata_progress(job, &info->progress_done, &info->progress_total);
}

static void describe_future(struct message_arena *arena, Phlwire__JobInfo *info,
                            struct future *future)
{
    info->parent = future->parent_id;
    info->pid = future->pid;
    if (future->outcome.type->kind == PHL_KIND_WATCH)
        info->label = message_arena_copy(arena, wire_text(names_watched(&future->outcome)));
    if (future->outcome.type->kind == PHL_KIND_READINESS)
        info->label = message_arena_copy(arena, wire_text(wait_describe(&future->outcome)));
}

static void describe_tickets(struct message_arena *arena, Phlwire__JobInfo *info,
                             const struct links *links)
{
    size_t count = links_present(links->ticket_count);
    info->tickets = message_arena_messages(arena, count, &phlwire__ticket__descriptor);
    for (size_t i = 0; info->tickets && i < count; i++) {
        Phlwire__Ticket *ticket = info->tickets[info->n_tickets++];
        uint64_t stamp = links->tickets[i].stamp;
        ticket->queue = stamp_queue(stamp);
        ticket->epoch = stamp_epoch(stamp);
        ticket->access = links->tickets[i].access;
        ticket->writes = (stamp & STAMP_WRITES) != 0;
        ticket->released = links->tickets[i].released;
        ticket->stand = (Phlwire__Ticket__Stand)(stamp & STAMP_STATE);
    }
}

static void describe_blockers(struct message_arena *arena, Phlwire__JobInfo *info,
                              const struct links *links)
{
    size_t count = links_present(links->blocker_count);
    info->blockers = message_arena_messages(arena, count, &phlwire__blocker__descriptor);
    for (size_t i = 0; info->blockers && i < count; i++) {
        Phlwire__Blocker *blocker = info->blockers[info->n_blockers++];
        blocker->by = (Phlwire__Blocker__By)links->blockers[i].by;
        blocker->access = links->blockers[i].access;
        blocker->subject = links->blockers[i].subject;
    }
}

/* Returns the weight of the links. */
static size_t describe_links(struct message_arena *arena, Phlwire__JobInfo *info,
                             struct outcome *outcome, enum detail detail, bool is_controlled)
{
    bool all = detail >= DETAIL_LINKS;
    static struct links links; /* too large for a stack, so one thread at a time */
    char explanation[EXPLANATION_MAX];
    if (is_controlled)
        links_collect_controlled(&links, job_of(outcome), all);
    else
        links_collect(&links, outcome, all);
    links_explain(&links, explanation, sizeof explanation);
    info->waits_for = message_arena_copy(arena, wire_text(explanation));
    if (detail == DETAIL_BRIEF)
        return links.effort / EFFORT_PER_WEIGHT;
    ProtobufCBinaryData after = message_arena_copy(
        arena, (ProtobufCBinaryData){links_present(links.after_count) * sizeof *links.after,
                                     (uint8_t *)links.after});
    info->after = (uint64_t *)after.data;
    info->n_after = after.len / sizeof *links.after;
    describe_tickets(arena, info, &links);
    describe_blockers(arena, info, &links);
    info->links_cut = links.after_count > LINKS_MAX || links.ticket_count > LINKS_MAX ||
                      links.blocker_count > LINKS_MAX;
    return (links.effort + links.after_count) / EFFORT_PER_WEIGHT +
           (info->n_after + info->n_tickets + info->n_blockers) / LINKS_PER_WEIGHT;
}

Phlwire__JobInfo *describe_outcome(struct message_arena *arena, struct outcome *outcome,
                                   enum detail detail, bool is_controlled, size_t *weight)
{
    Phlwire__JobInfo *info = message_arena_alloc(arena, sizeof *info);
    if (!info)
        return NULL;
    phlwire__job_info__init(info);
    info->id = outcome->id;
    info->kind = (Phlwire__JobInfo__Kind)outcome->type->kind;
    info->kernel = wire_text(outcome->kernel);
    info->uid = outcome->uid;

    /* The state first, so that the times and the log of a job that has ended are whole. */
    describe_state(arena, info, outcome);
    if (outcome_is_job(outcome))
        describe_job(arena, info, job_of(outcome));
    else
        describe_future(arena, info, future_of(outcome));
    *weight +=
        1 +
        (detail == DETAIL_STATE ? 0 : describe_links(arena, info, outcome, detail, is_controlled));

    char *log = detail == DETAIL_LOG && outcome_is_job(outcome)
                    ? message_arena_alloc(arena, LIMIT_LOG)
                    : NULL;
    if (log)
        info->log = (ProtobufCBinaryData){
            metadata_copy_log(job_of(outcome), log, &info->log_offset), (uint8_t *)log};
    return info;
}

Phlwire__Step *describe_step(struct message_arena *arena, const struct trace_entry *entry)
{
    Phlwire__Step *step = message_arena_alloc(arena, sizeof *step);
    if (!step)
        return NULL;
    phlwire__step__init(step);
    step->job = entry->job->outcome.id;
    step->parent = entry->job->parent_id;
    step->kernel = wire_text(entry->job->outcome.kernel);
    step->label = message_arena_copy(arena, wire_text(metadata_label(entry->job)));
    step->start = entry->start;
    step->duration = entry->duration;
    step->worker = entry->worker;
    step->uid = entry->job->outcome.uid;
    step->pid = entry->job->pid;
    return step;
}

void describe_causes(Phlwire__JobInfo *info, const struct job *job)
{
    for (size_t i = 0, at = 0; i < job->after_count && at < info->n_after; i++) {
        const struct dependency *dependency = &job_dependencies(job)[i];
        if (atomic_load_explicit(&dependency->id, memory_order_relaxed) != info->after[at])
            continue;
        if (dependency->cause)
            info->after[at] = dependency->cause;
        at++;
    }
}

bool describe_is_listed(struct outcome *outcome, bool linked)
{
    if (outcome_is_job(outcome))
        return !atomic_load_explicit(&outcome->has_exited, memory_order_relaxed);
    return linked;
}
