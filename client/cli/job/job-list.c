#include "client/cli/job/job-list.h"

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct entry {
    phl_id id;
    phl_id parent;
    const char *kernel; /* NULL if the job is in the snapshot */
    const char *label;
    const char *waits_for;
    uint32_t uid;
    uint32_t pid;
    uint8_t state, phase, kind, flags, started;
    int16_t priority;
};

static_assert(sizeof(phl_job_info) <= offsetof(phl_job_info, links_cut) + sizeof(uint64_t),
              "a new member of phl_job_info belongs in struct entry, or in has_details()");

job_list *job_list_new(void)
{
    job_list *jobs = g_new(job_list, 1);
    jobs->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    jobs->strings = g_string_chunk_new((gsize)64 * 1024);
    jobs->detailed = snapshot_new();
    return jobs;
}

void job_list_free(job_list *jobs)
{
    if (!jobs)
        return;
    g_array_unref(jobs->entries);
    g_string_chunk_free(jobs->strings);
    snapshot_free(jobs->detailed);
    g_free(jobs);
}

static struct entry *entry_at(const job_list *jobs, size_t index)
{
    return &g_array_index(jobs->entries, struct entry, index);
}

static bool has_details(const phl_job_info *info)
{
    return info->error || info->result_size || info->progress_done || info->progress_total ||
           info->long_step || info->submitted_at || info->flags > UINT8_MAX;
}

/*
 * Copies a text, unless the previous job had the same. That is common, and a table of all texts
 * would cost more than it saves.
 */
static const char *keep(job_list *jobs, const char *text, const char *neighbours)
{
    if (!*text)
        return "";
    return g_strcmp0(text, neighbours) == 0 ? neighbours
                                            : g_string_chunk_insert(jobs->strings, text);
}

void job_list_add(job_list *jobs, const phl_job_info *info)
{
    struct entry entry = {.id = info->id};
    struct entry last = jobs->entries->len ? *entry_at(jobs, jobs->entries->len - 1) : entry;
    if (has_details(info)) {
        snapshot_add(info, jobs->detailed);
    } else {
        entry = (struct entry){
            .id = info->id,
            .parent = info->parent,
            .kernel = g_string_chunk_insert_const(jobs->strings, info->kernel),
            .label = keep(jobs, info->label, last.label),
            .waits_for = keep(jobs, info->waits_for, last.waits_for),
            .uid = info->uid,
            .pid = info->pid,
            .state = (uint8_t)info->state,
            .phase = (uint8_t)info->phase,
            .kind = (uint8_t)info->kind,
            .flags = (uint8_t)info->flags,
            .started = (uint8_t)info->started,
            .priority = (int16_t)info->priority,
        };
    }
    g_array_append_val(jobs->entries, entry);
}

static int compare_ids(const void *left, const void *right)
{
    phl_id a = ((const struct entry *)left)->id;
    phl_id b = ((const struct entry *)right)->id;
    return (a > b) - (a < b);
}

size_t job_list_sort(job_list *jobs)
{
    g_array_sort(jobs->entries, compare_ids);
    return jobs->entries->len;
}

phl_job_info job_list_at(const job_list *jobs, size_t index)
{
    const struct entry *entry = entry_at(jobs, index);
    if (!entry->kernel)
        return *snapshot_find(jobs->detailed, entry->id);
    return (phl_job_info){
        .id = entry->id,
        .parent = entry->parent,
        .kernel = entry->kernel,
        .label = entry->label,
        .waits_for = entry->waits_for,
        .log = "",
        .uid = entry->uid,
        .pid = entry->pid,
        .state = entry->state,
        .phase = entry->phase,
        .priority = entry->priority,
        .flags = entry->flags,
        .kind = entry->kind,
        .started = entry->started,
    };
}
