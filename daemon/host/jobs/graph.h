/*
 * Runs forwarded jobs in their order. Each record has a node, with a count of the predecessors that
 * have not ended and a list of its successors. That is cheaper than a second set of the daemon's
 * queues. A node is a task, and its job is made only when the task runs.
 *
 * One thread at a time admits records, in the order of the shared queue. Any thread that runs jobs
 * may end one, and then schedules the successors that wait for nothing else.
 */
#pragma once

#include "daemon/host/link/process.h"

/*
 * Admits a batch of the queued records, unless another thread is doing that. With `waits` it waits
 * for that thread, and admits all. Returns false if it did not get to admit. The caller has a core.
 */
bool graph_admit(bool waits);

/*
 * Returns a new reference to the job of a record, or NULL unless that has this id and is under way.
 * It sets the root's `is_commanded`, which the functions for commands rely on.
 */
struct job *graph_find_root(uint32_t record, phl_id id);
