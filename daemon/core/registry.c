#include "daemon/core/registry.h"

#include "daemon/core/family.h"
#include "daemon/core/gate.h"
#include "daemon/core/slab.h"

#include <phalanstery/inspect.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    REASONS_SHOWN = 4
};

void registry_visit_page(size_t *cursor, job_visitor *visit, void *context)
{
    void *jobs[SLAB_PAGE];
    size_t count = slab_collect(cursor, jobs);
    for (size_t i = 0; i < count; i++) {
        struct job *job = jobs[i];
        visit(job, context);
        outcome_unref(&job->outcome);
    }
}

void registry_visit(job_visitor *visit, void *context)
{
    size_t cursor = 0;
    do
        registry_visit_page(&cursor, visit, context);
    while (cursor);
}

struct search {
    phl_id id;
    struct outcome *found;
};

static void match_id(struct job *job, void *context)
{
    struct search *search = context;
    if (job->outcome.id == search->id)
        search->found = outcome_ref(&job->outcome);
}

struct outcome *registry_find(phl_id id)
{
    struct search search = {id, outcome_find(id)};
    if (!search.found)
        registry_visit(match_id, &search);
    return search.found;
}

struct sweep {
    const struct owner *owner;
    const char *why;
};

static void cancel_if_owned(struct job *job, void *context)
{
    const struct sweep *sweep = context;
    if (job->owner == sweep->owner && !job->parent)
        outcome_cancel(&job->outcome, sweep->why);
}

void registry_cancel_jobs_of(struct owner *owner, const char *why)
{
    if (owner_unfinished(owner) > 0)
        registry_visit(cancel_if_owned, &(struct sweep){owner, why});
}

struct refusal registry_forget(struct domain *domain, struct job *job)
{
    if (!job->kept)
        return REFUSED(ENOENT, "no detached job has a record with that id");
    if (job_phase(job) != PHL_ENDED)
        return REFUSED(EBUSY, "the job has not ended");
    job->kept = false;
    domain->records--;
    outcome_unref(&job->outcome);
    return ACCEPTED;
}

int job_phase(struct job *job)
{
    uint32_t word = outcome_word_told(&job->outcome);
    if (word & OUTCOME_STATE)
        return word & OUTCOME_STOPPED ? PHL_ENDED : PHL_STOPPING;
    if (atomic_load_explicit(&job->running, memory_order_relaxed))
        return PHL_RUNNING;
    bool parked = atomic_load_explicit(&job->gate, memory_order_relaxed) & GATE_PARKED;
    return parked ? PHL_WAITING : PHL_READY;
}

struct reasons {
    char *text;
    size_t size;
    size_t count;
};

__attribute__((format(printf, 2, 3))) static void append(struct reasons *reasons,
                                                         const char *format, ...)
{
    size_t used = strlen(reasons->text);
    va_list values;
    va_start(values, format);
    (void)vsnprintf(reasons->text + used, reasons->size - used, format, values);
    va_end(values);
}

/* Counts a reason, and returns whether it is among those to be spelled out. */
static bool begin_reason(struct reasons *reasons)
{
    if (++reasons->count > REASONS_SHOWN)
        return false;
    if (reasons->count > 1)
        append(reasons, "; ");
    return true;
}

static void explain_outcome(struct reasons *reasons, const struct dependency *dependency)
{
    uint32_t event = dependency->waiter.until_stopped ? OUTCOME_STOPPED : OUTCOME_STATE;
    if (!(outcome_word(dependency->on) & event) && begin_reason(reasons))
        append(reasons, "%s %016" PRIx64, dependency->on->type->noun, dependency->on->id);
}

static void explain_buffer(struct reasons *reasons, struct buffer *buffer, size_t index)
{
    struct obstacle obstacle;
    if (!buffer_obstacle(buffer, &obstacle) || !begin_reason(reasons))
        return;
    if (obstacle.noun)
        append(reasons, "buffer %zu, behind %s %016" PRIx64, index, obstacle.noun, obstacle.writer);
    else
        append(reasons, "buffer %zu, behind %" PRIu32 " %s", index, obstacle.readers,
               obstacle.readers == 1 ? "reader" : "readers");
}

static void explain_seized(struct reasons *reasons, struct job *job)
{
    uint64_t gate = atomic_load_explicit(&job->gate, memory_order_relaxed);
    for (size_t i = 0; job->stage == JOB_NEW && i < job->after_count; i++)
        if (job_dependencies(job)[i].on)
            explain_outcome(reasons, &job_dependencies(job)[i]);
    if (job->wait == WAIT_OUTCOME)
        explain_outcome(reasons, &job_family(job)->awaited);
    for (size_t i = 0; i < family_buffer_count(job); i++)
        explain_buffer(reasons, family_buffer(job, i), i);
    if ((gate & GATE_JOINING) && begin_reason(reasons))
        append(reasons, "%" PRIu64 " %s", gate / GATE_CHILD,
               gate / GATE_CHILD == 1 ? "child" : "children");
    if (reasons->count > REASONS_SHOWN)
        append(reasons, "; and %zu more", reasons->count - REASONS_SHOWN);
}

void job_explain(struct job *job, char *text, size_t size)
{
    text[0] = '\0';
    if (!gate_seize(job))
        return;
    explain_seized(&(struct reasons){text, size, 0}, job);
    gate_restore(job);
}
