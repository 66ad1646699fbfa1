/*
 * The quotas that this process's cgroups set, in version 1 or 2. `proc` is the folder that has the
 * files `cgroup` and `mountinfo`, which outside tests is /proc/self.
 */
#pragma once

#include <stdint.h>

/* How many processors' worth of time the process may use, rounded up. 0 if there is no quota. */
unsigned cpu_quota(const char *proc);

/* How many bytes of memory the process may use. 0 if there is no quota. */
uint64_t memory_quota(const char *proc);
