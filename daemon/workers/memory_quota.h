#pragma once

#include <stdint.h>

/* The bytes of memory that this process's cgroups allow, or 0. `proc` is as for cpu_quota(). */
uint64_t memory_quota(const char *proc);
