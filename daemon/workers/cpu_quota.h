#pragma once

/*
 * The processors' worth of time that the CPU quotas of this process's cgroups allow, rounded up, or
 * 0 if there is no quota. `proc` is the folder with its `cgroup` and `mountinfo`: /proc/self.
 */
unsigned cpu_quota(const char *proc);
