/*
 * Which jobs a forwarded job must wait for in its host.
 *
 * A job may go ahead of its turn if each ticket that conflicts with one of its own, and is ahead of
 * it, has retired or belongs to a job in the same window. The frontier of a queue says so for one
 * epoch: it has that epoch's writer and its readers so far, and stands for all that came before.
 * Any other ticket in between leaves it behind, so the next job waits for its turn in the daemon.
 *
 * All of this is under the host's mutex, and takes the locks of the queues.
 */
#pragma once

#include "daemon/remote/window.h"

enum {
    PREDECESSORS_MAX = 2 * WINDOW_JOBS
};

struct predecessors {
    size_t count;
    uint32_t records[PREDECESSORS_MAX];
};

/* For a job that waits for something. False unless all of that is in the window, and is listed. */
bool frontier_covers(struct host *host, struct job *job, struct predecessors *predecessors);

/*
 * The job is now in the slot. Appends the parked jobs that may now follow it, which it has seized.
 */
void frontier_advance(struct slot *slot, struct task_list *seized);

/* The job will not end as its successors would need. */
void frontier_forget(struct job *job);

/* The second half of frontier_advance(), once more. */
void frontier_seize_followers(struct slot *slot, struct task_list *seized);
