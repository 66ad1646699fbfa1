#include "daemon/server/describe.h"

#include "daemon/core/links.h"
#include "daemon/core/names.h"
#include "daemon/core/notes.h"
#include "daemon/core/registry.h"
#include "daemon/io/wait.h"
#include "daemon/server/watchdog.h"

#include <phalanstery/inspect.h>

enum {
    WORDS_MAX = 256,
    LINKS_PER_WEIGHT = 16,
    LOOKS_PER_WEIGHT = 128,
};

static int phase_of(struct outcome *outcome)
{
    if (outcome->type == &job_type)
        return job_phase(job_of(outcome));
    uint32_t word = outcome_word_told(outcome);
    if (!(word & OUTCOME_STATE))
        return PHL_WAITING;
    return word & OUTCOME_STOPPED ? PHL_ENDED : PHL_STOPPING;
}

static void describe_state(struct call *call, Phlwire__JobInfo *info, struct outcome *outcome)
{
    Phlwire__Settled settled;
    Phlwire__Error error;
    int phase;
    /* It may settle in between, and the two must not contradict each other. */
    do {
        wire_outcome(&settled, &error, 0, outcome);
        phase = phase_of(outcome);
    } while (settled.state == PHLWIRE__STATE__PENDING && phase >= PHL_STOPPING);
    info->state = settled.state;
    info->phase = (Phlwire__JobInfo__Phase)phase;
    if (outcome->type->kind != PHL_KIND_BUFFER)
        info->result = call_copy(call, settled.result);
    if (settled.error)
        info->error = call_copy_fault(call, outcome->fault);
}

static void describe_job(struct call *call, Phlwire__JobInfo *info, struct job *job)
{
    struct course course = notes_course(job);
    info->parent = job->parent_id;
    info->label = call_copy(call, wire_text(notes_label(job)));
    info->pid = job->pid;
    info->priority = (int32_t)job->priority;
    info->flags = job->flags;
    info->started = (outcome_word(&job->outcome) & OUTCOME_STARTED) != 0;
    info->submitted_at = course.submitted;
    info->started_at = course.started;
    info->ended_at = course.ended;
    info->run_time = course.run_time;
    info->steps = course.steps;
    notes_progress(job, &info->progress_done, &info->progress_total);
    if (atomic_load_explicit(&job->running, memory_order_relaxed))
        info->long_step = watchdog_overdue(info->id);
}

static void describe_token(struct call *call, Phlwire__JobInfo *info, struct token *token)
{
    info->parent = token->parent_id;
    info->pid = token->pid;
    if (token->outcome.type->kind == PHL_KIND_WATCH)
        info->label = call_copy(call, wire_text(names_watched(&token->outcome)));
    if (token->outcome.type->kind == PHL_KIND_READINESS)
        info->label = call_copy(call, wire_text(wait_words(&token->outcome)));
}

static void describe_tickets(struct call *call, Phlwire__JobInfo *info, const struct links *links)
{
    size_t count = links_present(links->ticket_count);
    info->tickets = call_messages(call, count, &phlwire__ticket__descriptor);
    for (size_t i = 0; info->tickets && i < count; i++) {
        Phlwire__Ticket *ticket = info->tickets[info->n_tickets++];
        uint64_t mark = links->tickets[i].mark;
        ticket->queue = mark_queue(mark);
        ticket->epoch = mark_epoch(mark);
        ticket->access = links->tickets[i].access;
        ticket->writes = (mark & MARK_WRITES) != 0;
        ticket->released = links->tickets[i].released;
        ticket->stand = (Phlwire__Ticket__Stand)(mark & MARK_STAND);
    }
}

static void describe_blockers(struct call *call, Phlwire__JobInfo *info, const struct links *links)
{
    size_t count = links_present(links->blocker_count);
    info->blockers = call_messages(call, count, &phlwire__blocker__descriptor);
    for (size_t i = 0; info->blockers && i < count; i++) {
        Phlwire__Blocker *blocker = info->blockers[info->n_blockers++];
        blocker->by = (Phlwire__Blocker__By)links->blockers[i].by;
        blocker->access = links->blockers[i].access;
        blocker->subject = links->blockers[i].subject;
    }
}

/* Returns its weight. */
static size_t describe_links(struct call *call, Phlwire__JobInfo *info, struct outcome *outcome,
                             bool all)
{
    static struct links links; /* too large for a stack, and for the event loop alone */
    char words[WORDS_MAX];
    links_collect(&links, outcome, all);
    links_explain(&links, words, sizeof words);
    info->waits_for = call_copy(call, wire_text(words));
    if (!all)
        return links.effort / LOOKS_PER_WEIGHT;
    ProtobufCBinaryData after = call_copy(
        call, (ProtobufCBinaryData){links_present(links.after_count) * sizeof *links.after,
                                    (uint8_t *)links.after});
    info->after = (uint64_t *)after.data;
    info->n_after = after.len / sizeof *links.after;
    describe_tickets(call, info, &links);
    describe_blockers(call, info, &links);
    info->links_cut = links.after_count > LINKS_MAX || links.ticket_count > LINKS_MAX ||
                      links.blocker_count > LINKS_MAX;
    return (links.effort + links.after_count) / LOOKS_PER_WEIGHT +
           (info->n_after + info->n_tickets + info->n_blockers) / LINKS_PER_WEIGHT;
}

bool page_init(struct page *page, struct call *call, size_t extra)
{
    *page = (struct page){.call = call,
                          .infos = call_alloc(call, (PAGE_WEIGHT + extra) * sizeof(void *))};
    return page->infos;
}

void page_add(struct page *page, struct outcome *outcome, enum detail detail)
{
    struct call *call = page->call;
    Phlwire__JobInfo *info = call_alloc(call, sizeof *info);
    if (!info)
        return;
    phlwire__job_info__init(info);
    info->id = outcome->id;
    info->kind = (Phlwire__JobInfo__Kind)outcome->type->kind;
    info->kernel = wire_text(outcome->kernel);
    info->uid = outcome->uid;
    /* The state first, so that the times and the log of a job that has ended are whole. */
    describe_state(call, info, outcome);
    if (outcome->type == &job_type)
        describe_job(call, info, job_of(outcome));
    else
        describe_token(call, info, token_of(outcome));
    page->weight += 1 + describe_links(call, info, outcome, detail != DETAIL_BRIEF);

    char *log =
        detail == DETAIL_LOG && outcome->type == &job_type ? call_alloc(call, LIMIT_LOG) : NULL;
    if (log)
        info->log = (ProtobufCBinaryData){notes_copy_log(job_of(outcome), log, &info->log_offset),
                                          (uint8_t *)log};
    page->infos[page->count++] = info;
}
