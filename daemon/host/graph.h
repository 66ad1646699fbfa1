/*
 * The order among forwarded jobs. Each record has a node, with a count of the predecessors that
 * have not ended and a list of its successors. A node is a task, and its job is made only when it
 * runs.
 */
#pragma once

#include "daemon/host/self.h"

/* Takes in some of the records that are queued, unless a thread is at it. With `waits`, all. */
bool graph_admit(bool waits);

/*
 * A new reference to the job of a record, if it has that id and is under way. It is then commanded.
 */
struct job *graph_find_root(uint32_t record, phl_id id);

/* Set while this thread schedules records for which the daemon has queued loans already. */
extern _Thread_local bool graph_is_admitting;
