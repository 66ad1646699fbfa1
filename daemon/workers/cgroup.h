/* The limits that this process's cgroups set, in version 1 or 2. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The limit that the cgroup in that folder sets, or 0 for none. `unified` means version 2. */
typedef uint64_t cgroup_reader(const char *folder, bool unified);

/*
 * The tightest limit of a controller, from the process's cgroup up to the root of what is mounted.
 * It is 0 if there is none. `proc` is the folder with its `cgroup` and `mountinfo`: /proc/self.
 */
uint64_t cgroup_tightest(const char *proc, const char *controller, cgroup_reader *read_limit);

/* The lesser of two limits, of which 0 is none. */
uint64_t cgroup_tighter(uint64_t one, uint64_t other);

/* The two numbers after `key` on the first line that begins with it. "max" or no line gives 0. */
void cgroup_read(const char *folder, const char *name, const char *key, long long numbers[2]);
