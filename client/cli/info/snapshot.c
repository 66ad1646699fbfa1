#include "client/cli/info/snapshot.h"

#include "client/cli/info/lookup.h"

#include <string.h>

snapshot *snapshot_new(void)
{
    snapshot *jobs = g_new(snapshot, 1);
    jobs->infos = g_ptr_array_new_with_free_func(g_free);
    jobs->by_id = g_hash_table_new(lookup_hash, g_int64_equal);
    jobs->strings = g_string_chunk_new((gsize)64 * 1024);
    return jobs;
}

void snapshot_free(snapshot *jobs)
{
    if (!jobs)
        return;
    g_ptr_array_unref(jobs->infos);
    g_hash_table_unref(jobs->by_id);
    g_string_chunk_free(jobs->strings);
    g_free(jobs);
}

/* Copies to *space, and moves that on. Every size here is a multiple of 8. */
static void *append_bytes(char **space, const void *bytes, size_t size)
{
    void *copy = *space;
    *space = size ? mempcpy(copy, bytes, size) : copy;
    return copy;
}

static void *append_array(char **space, const void *pointers, size_t count, size_t size)
{
    const void **copies = append_bytes(space, pointers, count * sizeof *copies);
    for (size_t i = 0; i < count; i++)
        copies[i] = append_bytes(space, copies[i], size);
    return copies;
}

static const char *keep(snapshot *jobs, const char *text)
{
    return *text ? g_string_chunk_insert_const(jobs->strings, text) : "";
}

int snapshot_add(const phl_job_info *info, void *context)
{
    snapshot *jobs = context;
    if (snapshot_find(jobs, info->id))
        return 0;
    char *space =
        g_malloc(sizeof *info + (info->error ? sizeof *info->error : 0) +
                 info->after_count * sizeof(phl_id) +
                 info->ticket_count * (sizeof(void *) + sizeof(phl_ticket)) +
                 info->blocker_count * (sizeof(void *) + sizeof(phl_blocker)) + info->result_size);
    phl_job_info *copy = append_bytes(&space, info, sizeof *info);
    copy->kernel = keep(jobs, info->kernel);
    copy->label = keep(jobs, info->label);
    copy->waits_for = keep(jobs, info->waits_for);
    copy->log = "";
    if (info->error) {
        phl_error *error = append_bytes(&space, info->error, sizeof *error);
        error->message = keep(jobs, error->message);
        error->kernel = keep(jobs, error->kernel);
        copy->error = error;
    }
    copy->after = append_bytes(&space, info->after, info->after_count * sizeof(phl_id));
    copy->tickets = append_array(&space, info->tickets, info->ticket_count, sizeof(phl_ticket));
    copy->blockers = append_array(&space, info->blockers, info->blocker_count, sizeof(phl_blocker));
    copy->result = append_bytes(&space, info->result, info->result_size);
    g_ptr_array_add(jobs->infos, copy);
    g_hash_table_add(jobs->by_id, copy); /* its id comes first */
    return 0;
}

static int compare_ids(gconstpointer left, gconstpointer right)
{
    phl_id a = (*(const phl_job_info *const *)left)->id;
    phl_id b = (*(const phl_job_info *const *)right)->id;
    return (a > b) - (a < b);
}

void snapshot_sort_by_id(snapshot *jobs)
{
    g_ptr_array_sort(jobs->infos, compare_ids);
}

const phl_job_info *snapshot_find(const snapshot *jobs, phl_id id)
{
    return g_hash_table_lookup(jobs->by_id, &id);
}
