#pragma once

#include "daemon/runtime/sched/executor.h"

/* For one CPU slot at a time. */
struct executor *debug_executor_new(uint64_t seed, struct ingress *ingress);

/* It has no jobs. */
void debug_executor_reseed(struct executor *executor, uint64_t seed);
