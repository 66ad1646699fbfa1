#include "client/cli/why/explanation.h"

#include "client/cli/info/process.h"

explanation *explanation_new(const phl_job_info *subject)
{
    explanation *found = g_new(explanation, 1);
    found->chain = g_array_new(FALSE, FALSE, sizeof(struct link));
    found->cycle = g_array_new(FALSE, FALSE, sizeof(struct link));
    found->roots = g_ptr_array_new();
    g_array_append_vals(found->chain, &(struct link){.info = subject}, 1);
    return found;
}

void explanation_free(explanation *found)
{
    if (!found)
        return;
    g_array_unref(found->chain);
    g_array_unref(found->cycle);
    g_ptr_array_unref(found->roots);
    g_free(found);
}

static bool has_thread_awake(const daemon_state *daemon, uint32_t pid)
{
    const struct process_waits *process_waits = lookup_get(daemon->processes, pid);
    return process_threads(pid) != process_waits->awaited->len + process_waits->finishing;
}

bool explanation_is_certain(const explanation *found, const daemon_state *daemon)
{
    for (size_t i = 0; i < found->cycle->len; i++) {
        const phl_job_info *info = link_at(found->cycle, i).info;
        if (info->kind == PHL_KIND_WATCH ||
            (is_controlled_by_process(info) && has_thread_awake(daemon, info->pid)))
            return false;
    }
    return true;
}
