#include "client/cli/info/snapshot.h"

#include "client/cli/info/lookup.h"

#include <string.h>

snapshot *snapshot_new(void)
{
    snapshot *taken = g_new(snapshot, 1);
    taken->infos = g_ptr_array_new_with_free_func(g_free);
    taken->by_id = g_hash_table_new(lookup_hash, g_int64_equal);
    taken->strings = g_string_chunk_new((gsize)64 * 1024);
    return taken;
}

void snapshot_free(snapshot *taken)
{
    if (!taken)
        return;
    g_ptr_array_unref(taken->infos);
    g_hash_table_unref(taken->by_id);
    g_string_chunk_free(taken->strings);
    g_free(taken);
}

/* Copies to *space, and moves that on. Every size here is a multiple of 8. */
static void *place(char **space, const void *bytes, size_t size)
{
    void *copy = *space;
    *space = size ? mempcpy(copy, bytes, size) : copy;
    return copy;
}

static void *place_all(char **space, const void *pointers, size_t count, size_t size)
{
    const void **copies = place(space, pointers, count * sizeof *copies);
    for (size_t i = 0; i < count; i++)
        copies[i] = place(space, copies[i], size);
    return copies;
}

static const char *keep(snapshot *taken, const char *text)
{
    return *text ? g_string_chunk_insert_const(taken->strings, text) : "";
}

int snapshot_add(const phl_job_info *info, void *context)
{
    snapshot *taken = context;
    if (snapshot_find(taken, info->id))
        return 0;
    char *space =
        g_malloc(sizeof *info + (info->error ? sizeof *info->error : 0) +
                 info->after_count * sizeof(phl_id) +
                 info->ticket_count * (sizeof(void *) + sizeof(phl_ticket)) +
                 info->blocker_count * (sizeof(void *) + sizeof(phl_blocker)) + info->result_size);
    phl_job_info *copy = place(&space, info, sizeof *info);
    copy->kernel = keep(taken, info->kernel);
    copy->label = keep(taken, info->label);
    copy->waits_for = keep(taken, info->waits_for);
    copy->log = "";
    if (info->error) {
        phl_error *error = place(&space, info->error, sizeof *error);
        error->message = keep(taken, error->message);
        error->kernel = keep(taken, error->kernel);
        copy->error = error;
    }
    copy->after = place(&space, info->after, info->after_count * sizeof(phl_id));
    copy->tickets = place_all(&space, info->tickets, info->ticket_count, sizeof(phl_ticket));
    copy->blockers = place_all(&space, info->blockers, info->blocker_count, sizeof(phl_blocker));
    copy->result = place(&space, info->result, info->result_size);
    g_ptr_array_add(taken->infos, copy);
    g_hash_table_add(taken->by_id, copy); /* its id comes first */
    return 0;
}

static int compare_ids(gconstpointer left, gconstpointer right)
{
    phl_id a = (*(const phl_job_info *const *)left)->id;
    phl_id b = (*(const phl_job_info *const *)right)->id;
    return (a > b) - (a < b);
}

void snapshot_sort_by_id(snapshot *taken)
{
    g_ptr_array_sort(taken->infos, compare_ids);
}

const phl_job_info *snapshot_find(const snapshot *taken, phl_id id)
{
    return g_hash_table_lookup(taken->by_id, &id);
}
