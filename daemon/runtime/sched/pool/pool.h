#pragma once

#include "daemon/runtime/sched/executor.h"

/* Any of the CPU slots may come to work in it. */
struct executor *pool_new(const struct cpu_slot *cpu_slots, unsigned cpu_slot_count,
                          unsigned node_count, struct ingress *ingress);

/* For a host, before the pool has a task. */
void pool_borrow_cores(struct executor *executor, struct core_source *cores);

/* For a host, from any thread. Asks for a core if the pool has tasks and has not asked already. */
void pool_ask_for_core(struct executor *executor);
