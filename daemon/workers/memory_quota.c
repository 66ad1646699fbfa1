#include "daemon/workers/memory_quota.h"

#include "daemon/workers/cgroup.h"

static uint64_t bytes_in(const char *folder, const char *name, const char *key)
{
    long long numbers[2];
    cgroup_read(folder, name, key, numbers);
    return numbers[0] > 0 ? (uint64_t)numbers[0] : 0;
}

/*
 * Above memory.high a process is throttled until pages are reclaimed, which those of a store cannot
 * be without swap. Version 1 also tells the limit of ancestors that a container does not see.
 */
static uint64_t quota_in(const char *folder, bool unified)
{
    if (unified)
        return cgroup_tighter(bytes_in(folder, "memory.max", ""),
                              bytes_in(folder, "memory.high", ""));
    return cgroup_tighter(bytes_in(folder, "memory.limit_in_bytes", ""),
                          bytes_in(folder, "memory.stat", "hierarchical_memory_limit "));
}

uint64_t memory_quota(const char *proc)
{
    return cgroup_tightest(proc, "memory", quota_in);
}
