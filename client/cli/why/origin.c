#include "client/cli/why/origin.h"

#include "client/cli/info/queues.h"

struct search {
    const daemon_state *daemon;
    phl_id origin;
    GHashTable *writers; /* that it reached, by queue and epoch */
    GHashTable *passed;
};

static uint64_t epoch_key(uint64_t queue, uint64_t epoch)
{
    return queue * EPOCH_MODULUS + epoch % EPOCH_MODULUS;
}

static bool was_reached(const struct search *search, const phl_job_info *info)
{
    /* A client's buffer is done, and may still have marked its epoch. */
    return info &&
           (info->id == search->origin || (info->error && info->error->origin == search->origin));
}

static void index_writers(struct search *search)
{
    const snapshot *outcomes = search->daemon->outcomes;
    for (size_t i = 0; i < outcomes->infos->len; i++) {
        const phl_job_info *info = snapshot_at(outcomes, i);
        for (size_t j = 0; was_reached(search, info) && j < info->ticket_count; j++) {
            const phl_ticket *ticket = info->tickets[j];
            if (ticket->writes)
                lookup_put(search->writers, epoch_key(ticket->queue, ticket->epoch), (void *)info);
        }
    }
}

static bool leads_on(const struct search *search, const phl_job_info *info)
{
    return was_reached(search, info) && !g_hash_table_contains(search->passed, info);
}

/*
 * Finds the outcome from which `info` got the error. The after list is tried first, because a
 * dependency fails a job before its accesses do.
 */
static struct link step_back(const struct search *search, const phl_job_info *info)
{
    const snapshot *outcomes = search->daemon->outcomes;
    for (size_t i = 0; i < info->after_count && !(info->flags & PHL_RUN_ANYWAY); i++)
        if (leads_on(search, snapshot_find(outcomes, info->after[i])))
            return (struct link){VIA_DEPENDENCY, 0, snapshot_find(outcomes, info->after[i])};
    for (size_t i = 0; i < info->ticket_count; i++) {
        const phl_ticket *ticket = info->tickets[i];
        const phl_job_info *writer =
            lookup_get(search->writers, epoch_key(ticket->queue, ticket->epoch - ticket->writes));
        if (leads_on(search, writer))
            return (struct link){VIA_VALUE, ticket->queue, writer};
    }
    const phl_job_info *parent = snapshot_find(outcomes, info->parent);
    if (info->state == PHL_CANCELED && leads_on(search, parent))
        return (struct link){VIA_PARENT, 0, parent};
    const phl_job_info *origin = snapshot_find(outcomes, search->origin);
    return (struct link){origin && origin->parent == info->id ? VIA_CHILD : VIA_UNKNOWN, 0, origin};
}

explanation *origin_explain(const daemon_state *daemon, const phl_job_info *subject)
{
    g_autoptr(GHashTable) writers = lookup_new(NULL);
    g_autoptr(GHashTable) passed = g_hash_table_new(NULL, NULL);
    struct search search = {daemon, subject->error->origin, writers, passed};
    index_writers(&search);
    explanation *found = explanation_new(subject);
    for (const phl_job_info *info = subject; info && info->id != search.origin;) {
        g_hash_table_add(passed, (void *)info);
        struct link link = step_back(&search, info);
        g_array_append_val(found->chain, link);
        info = link.info;
    }
    return found;
}
