/*
 * Which jobs a forwarded job must wait for in its host.
 *
 * A job may go *early*, ahead of its turn, if each ticket that conflicts with one of its own, and
 * is ahead of it, has retired or belongs to a job in the same window. Its record lists those
 * predecessors, and the host counts them down, which is cheaper than a second set of queues there.
 *
 * The *frontier* of a queue answers this for one epoch: it has that epoch's writer and its readers
 * so far, and stands for all that came before. Any other ticket in between leaves it behind, so the
 * next job waits for its turn in the daemon.
 *
 * Call these functions under the host's mutex. They take the locks of the queues.
 */
#pragma once

#include "daemon/remote/host/host.h"

enum {
    PREDECESSORS_MAX = 2 * WINDOW_JOBS
};

struct predecessors {
    size_t count;
    uint32_t records[PREDECESSORS_MAX];
};

/* Lists the records that the job waits for. Returns false if it also waits for something else. */
bool frontier_covers(struct host *host, struct job *job, struct predecessors *predecessors);

/* Adds the job that has just entered the slot to its queues' frontiers, and takes its followers. */
void frontier_advance(struct window_slot *slot, struct task_list *taken);

/* Takes control of the parked jobs that may follow the slot's job early, and appends them. */
void frontier_take_followers(struct window_slot *slot, struct task_list *taken);

/* Clears the frontiers of a job that will not end as its successors would need. */
void frontier_forget(struct job *job);
