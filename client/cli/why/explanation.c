#include "client/cli/why/explanation.h"

#include "client/cli/info/process.h"

answer *answer_new(const phl_job_info *subject)
{
    answer *found = g_new(answer, 1);
    found->chain = g_array_new(FALSE, FALSE, sizeof(struct link));
    found->cycle = g_array_new(FALSE, FALSE, sizeof(struct link));
    found->roots = g_ptr_array_new();
    g_array_append_vals(found->chain, &(struct link){.info = subject}, 1);
    return found;
}

void answer_free(answer *found)
{
    if (!found)
        return;
    g_array_unref(found->chain);
    g_array_unref(found->cycle);
    g_ptr_array_unref(found->roots);
    g_free(found);
}

static bool has_thread_awake(const survey *taken, uint32_t pid)
{
    const struct sleeper *sleeper = lookup_get(taken->sleepers, pid);
    return process_threads(pid) != sleeper->awaited->len + sleeper->finishing;
}

bool answer_is_certain(const answer *found, const survey *taken)
{
    for (size_t i = 0; i < found->cycle->len; i++) {
        const phl_job_info *info = link_at(found->cycle, i).info;
        if (info->kind == PHL_KIND_WATCH ||
            (is_up_to_process(info) && has_thread_awake(taken, info->pid)))
            return false;
    }
    return true;
}
