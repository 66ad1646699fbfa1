#include "daemon/inspect/conduct.h"

#include "daemon/core/clock.h"
#include "daemon/core/family.h"
#include "daemon/core/gate.h"
#include "daemon/core/notes.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

static enum conduct own_conduct(struct job *job)
{
    if (atomic_exchange(&job->lingers, false) || atomic_load(&job->running))
        return CONDUCT_RUNS;
    uint64_t gate = atomic_load(&job->gate);
    return (gate & GATE_PARKED) && (gate & GATE_DEAF) && gate < GATE_CHILD ? CONDUCT_WAITS
                                                                           : CONDUCT_NEEDS_WORKER;
}

static void note_if_stopping(struct outcome *member, void *jobs)
{
    if (member->type == &job_type &&
        (outcome_word(member) & (OUTCOME_STARTED | OUTCOME_STOPPED)) == OUTCOME_STARTED &&
        outcome_state(member) != PHL_PENDING)
        g_ptr_array_add(jobs, job_of(outcome_ref(member)));
}

enum conduct conduct_of(struct job *root)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    enum conduct worst = CONDUCT_NEEDS_WORKER;
    note_if_stopping(&root->outcome, jobs);
    while (jobs->len > 0) {
        struct job *job = g_ptr_array_steal_index(jobs, jobs->len - 1);
        enum conduct conduct = worst == CONDUCT_RUNS ? worst : own_conduct(job);
        worst = MAX(worst, conduct);
        if (worst != CONDUCT_RUNS)
            family_visit_members(job, note_if_stopping, jobs);
        outcome_unref(&job->outcome);
    }
    return worst;
}

const char *conduct_accuse(char why[LIMIT_MESSAGE / 2], const char *kernel, phl_id job,
                           uint64_t grace)
{
    (void)snprintf(why, LIMIT_MESSAGE / 2,
                   "the kernel %s, job %016" PRIx64
                   ", did not stop within the grace period of %g s",
                   kernel, job, (double)grace / NS_PER_SECOND);
    return why;
}

bool conduct_force(struct job *job)
{
    uint32_t word = outcome_lock(&job->outcome);
    bool begins = (word & OUTCOME_STATE) && !(word & (OUTCOME_STOPPED | OUTCOME_FORCED));
    outcome_unlock(&job->outcome, begins ? word | OUTCOME_FORCED : word);
    return begins;
}

void conduct_time_out(struct job *job)
{
    const struct notes *notes = atomic_load_explicit(&job->notes, memory_order_relaxed);
    outcome_fail_with(&job->outcome,
                      outcome_error(&job->outcome, -ETIMEDOUT, "the job timed out after %g s",
                                    (double)notes->timeout / NS_PER_SECOND));
    defer_run();
}
