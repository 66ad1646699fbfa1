#include "client/cli/why/daemon-state.h"

#include "client/cli/info/queues.h"

static void file_under(GHashTable *table, uint64_t key, const phl_job_info *info)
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

const GPtrArray *survey_publishes(const survey *taken, const phl_job_info *watch)
{
    g_autofree char *key = name_key(watch);
    return g_hash_table_lookup(taken->publishes, key);
}

static void index_publish(survey *taken, const phl_job_info *info)
{
    GPtrArray *list = (GPtrArray *)survey_publishes(taken, info);
    if (!list)
        g_hash_table_insert(taken->publishes, name_key(info), list = g_ptr_array_new());
    g_ptr_array_add(list, (void *)info);
}

static void index_outcome(survey *taken, const phl_job_info *info)
{
    if (info->parent && info->kind == PHL_KIND_JOB)
        file_under(taken->children, info->parent, info);
    if (info->state == PHL_PENDING && g_str_equal(info->kernel, "builtin.publish"))
        index_publish(taken, info);
}

static void index_borrowers(survey *taken, uint64_t queue, const phl_job_info *lender)
{
    const GPtrArray *children = lookup_get(taken->children, lender->id);
    for (guint i = 0; children && i < children->len; i++)
        if (((const phl_job_info *)children->pdata[i])->ticket_count > 0)
            file_under(taken->holders, queue, children->pdata[i]);
}

static void index_holder(survey *taken, const phl_job_info *info)
{
    for (size_t i = 0; i < info->ticket_count; i++) {
        const phl_ticket *ticket = info->tickets[i];
        if (ticket->stand == PHL_GRANTED && ticket->released)
            index_borrowers(taken, ticket->queue, info);
        else if (ticket->stand == PHL_GRANTED)
            file_under(taken->holders, ticket->queue, info);
    }
}

static void sleeper_free(void *sleeper)
{
    g_array_unref(((struct sleeper *)sleeper)->awaited);
    g_free(sleeper);
}

static int note_session(const phl_session_info *info, void *context)
{
    survey *taken = context;
    if (info->pid == 0) /* in another namespace, where it cannot be told from others */
        return 0;
    struct sleeper *sleeper = lookup_get(taken->sleepers, info->pid);
    if (!sleeper) {
        lookup_put(taken->sleepers, info->pid, sleeper = g_new0(struct sleeper, 1));
        sleeper->awaited = g_array_new(FALSE, FALSE, sizeof(phl_id));
    }
    g_array_append_vals(sleeper->awaited, info->awaited, (guint)info->awaited_count);
    sleeper->finishing += (info->flags & PHL_SESSION_FINISHING) != 0;
    sleeper->busy_sessions += info->jobs_unfinished > 0;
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

int survey_take(phl_connection *connection, survey **taken)
{
    survey *made = *taken = g_new(survey, 1);
    *made = (survey){
        .outcomes = snapshot_new(),
        .holders = lookup_new((GDestroyNotify)g_ptr_array_unref),
        .children = lookup_new((GDestroyNotify)g_ptr_array_unref),
        .publishes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                           (GDestroyNotify)g_ptr_array_unref),
        .sleepers = lookup_new(sleeper_free),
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

void survey_free(survey *taken)
{
    if (!taken)
        return;
    snapshot_free(taken->outcomes);
    g_hash_table_unref(taken->holders);
    g_hash_table_unref(taken->children);
    g_hash_table_unref(taken->publishes);
    g_hash_table_unref(taken->sleepers);
    g_hash_table_unref(taken->names);
    g_free(taken);
}
