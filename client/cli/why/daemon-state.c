#include "client/cli/why/daemon-state.h"

#include "client/cli/info/queues.h"

static void index_add(GHashTable *table, uint64_t key, const phl_job_info *info)
{
    GPtrArray *list = lookup_get(table, key);
    if (!list)
        lookup_put(table, key, list = g_ptr_array_new());
    if (list->len == 0 || list->pdata[list->len - 1] != info)
        g_ptr_array_add(list, (void *)info);
}

/* A publish has the name as its label, and so has a watch. */
static char *name_key(const phl_job_info *info)
{
    return g_strdup_printf("%u %s", info->uid, info->label);
}

const GPtrArray *daemon_state_publishes(const daemon_state *daemon, const phl_job_info *watch)
{
    g_autofree char *key = name_key(watch);
    return g_hash_table_lookup(daemon->publishes, key);
}

static void index_publish(daemon_state *daemon, const phl_job_info *info)
{
    GPtrArray *list = (GPtrArray *)daemon_state_publishes(daemon, info);
    if (!list)
        g_hash_table_insert(daemon->publishes, name_key(info), list = g_ptr_array_new());
    g_ptr_array_add(list, (void *)info);
}

static void index_outcome(daemon_state *daemon, const phl_job_info *info)
{
    if (info->parent && info->kind == PHL_KIND_JOB)
        index_add(daemon->children, info->parent, info);
    if (info->state == PHL_PENDING && g_str_equal(info->kernel, "builtin.publish"))
        index_publish(daemon, info);
}

static void index_borrowers(daemon_state *daemon, uint64_t queue, const phl_job_info *lender)
{
    const GPtrArray *children = lookup_get(daemon->children, lender->id);
    for (guint i = 0; children && i < children->len; i++)
        if (((const phl_job_info *)children->pdata[i])->ticket_count > 0)
            index_add(daemon->holders, queue, children->pdata[i]);
}

static void index_holder(daemon_state *daemon, const phl_job_info *info)
{
    for (size_t i = 0; i < info->ticket_count; i++) {
        const phl_ticket *ticket = info->tickets[i];
        if (ticket->stand == PHL_GRANTED && ticket->released)
            index_borrowers(daemon, ticket->queue, info);
        else if (ticket->stand == PHL_GRANTED)
            index_add(daemon->holders, ticket->queue, info);
    }
}

static void process_waits_free(void *process_waits)
{
    g_array_unref(((struct process_waits *)process_waits)->awaited);
    g_free(process_waits);
}

static int note_session(const phl_session_info *info, void *context)
{
    daemon_state *daemon = context;
    if (info->pid == 0) /* in another namespace, where it cannot be told from others */
        return 0;
    struct process_waits *process_waits = lookup_get(daemon->processes, info->pid);
    if (!process_waits) {
        lookup_put(daemon->processes, info->pid, process_waits = g_new0(struct process_waits, 1));
        process_waits->awaited = g_array_new(FALSE, FALSE, sizeof(phl_id));
    }
    g_array_append_vals(process_waits->awaited, info->awaited, (guint)info->awaited_count);
    process_waits->finishing += (info->flags & PHL_SESSION_FINISHING) != 0;
    process_waits->busy_sessions += info->jobs_unfinished > 0;
    return 0;
}

static void queue_name_free(void *name)
{
    g_free(((struct queue_name *)name)->value);
    g_free(name);
}

static void name_queue(uint64_t queue, const char *value, long part, void *names)
{
    struct queue_name name = {g_strdup(value), part};
    lookup_put(names, queue, g_memdup2(&name, sizeof name));
}

int daemon_state_fetch(phl_connection *connection, daemon_state **daemon)
{
    daemon_state *made = *daemon = g_new(daemon_state, 1);
    *made = (daemon_state){
        .outcomes = snapshot_new(),
        .holders = lookup_new((GDestroyNotify)g_ptr_array_unref),
        .children = lookup_new((GDestroyNotify)g_ptr_array_unref),
        .publishes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                           (GDestroyNotify)g_ptr_array_unref),
        .processes = lookup_new(process_waits_free),
        .names = lookup_new(queue_name_free),
    };
    int error = phl_outcomes_list(connection, snapshot_add, made->outcomes);
    if (!error)
        error = phl_sessions_list(connection, note_session, made);
    if (!error)
        error = queues_list(connection, name_queue, made->names);
    snapshot_sort_by_id(made->outcomes);
    for (size_t i = 0; i < made->outcomes->infos->len; i++)
        index_outcome(made, snapshot_at(made->outcomes, i));
    for (size_t i = 0; i < made->outcomes->infos->len; i++)
        index_holder(made, snapshot_at(made->outcomes, i));
    return error;
}

void daemon_state_free(daemon_state *daemon)
{
    if (!daemon)
        return;
    snapshot_free(daemon->outcomes);
    g_hash_table_unref(daemon->holders);
    g_hash_table_unref(daemon->children);
    g_hash_table_unref(daemon->publishes);
    g_hash_table_unref(daemon->processes);
    g_hash_table_unref(daemon->names);
    g_free(daemon);
}
