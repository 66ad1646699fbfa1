#include "daemon/workers/cpu_quota.h"

#include "daemon/runtime/sched/thread.h"
#include "daemon/workers/cgroup.h"

static uint64_t quota_in(const char *folder, bool unified)
{
    long long quota[2];
    long long period[2];
    cgroup_read(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", "", quota);
    if (unified)
        period[0] = quota[1];
    else
        cgroup_read(folder, "cpu.cfs_period_us", "", period);
    if (quota[0] <= 0 || period[0] <= 0)
        return 0;
    long long cpus = (quota[0] - 1) / period[0] + 1;
    return cpus < CPUS_MAX ? (uint64_t)cpus : CPUS_MAX;
}

unsigned cpu_quota(const char *proc)
{
    return (unsigned)cgroup_tightest(proc, "cpu", quota_in);
}
