/*
 * The jobs that have been forwarded to one host. tests/models/forward.pml models their life.
 *
 * Such a job is not parked. It keeps its tickets, whose signals add up in its wait count, and its
 * outcome is OUTCOME_FORWARDED, so that a cancel goes by the status of its record. It leaves the
 * window either unstarted, to be *handed back* and queued again, or ended, to retire once its
 * tickets are granted. If the host dies, the status decides too:
 *
 *   queued, returned   the job waits for the next host
 *   revoked            the daemon has the job back already
 *   started            the job fails with -EOWNERDEAD
 *   interrupted        the job ends with the cancel or the timeout
 *   ended              the job ends as the host has said
 *
 * A record is written before its predecessors have run, so it holds only if they end as done and
 * change nothing but bytes. After a failure, a resize or an early release, the successors are
 * handed back and forwarded anew.
 */
#pragma once

#include "daemon/remote/host/host.h"

/* Under the host's mutex */

/* Returns a slot with a record of at least that size, or with none for 0; or NULL without room. */
struct window_slot *window_take_slot(struct host *host, size_t size);

/* Adds to the weight of a flow's records. `weight` may be negative. */
void window_weigh(struct host *host, uint16_t flow, int weight);

/* Puts the job into the slot. If its outcome is final, it frees the slot and returns false. */
bool window_attach(struct window_slot *slot, struct job *job);

/*
 * Has a ready job wait for room, in a slot without a record. Returns that slot, or NULL without
 * memory or if the job's outcome is final.
 */
struct window_slot *window_keep_waiting(struct host *host, struct job *job);

/* Takes a job that has not started out of its slot. The caller then controls the job. */
struct job *window_detach(struct window_slot *slot);

/* From now on no job is made to wait for the one in this slot. */
void window_refuse_successors(struct window_slot *slot);

/* Hands back the jobs that may be waiting in the host for the one in this slot. */
void window_revoke_successors(struct window_slot *slot);

/*
 * Frees the slot of a record that the host has completed, and appends its job if that has ended.
 * Returns false if the index or the record's status is invalid.
 */
bool window_complete(struct host *host, uint32_t index, struct task_list *ended);

/* Appends the job ahead of its completion if it has ended. Its messages must have been served. */
void window_take_if_ended(struct window_slot *slot, uint32_t status, struct task_list *ended);

/* Empties the window of a dead host whose messages have been served. */
void window_close(struct host *host, struct task_list *ended);

/* Unless the job has started, hands it back together with those that may wait for it. */
void window_take_back(struct window_slot *slot);

/* Hands back the jobs in `batched` that have not started, in their order. */
void window_take_batch_back(struct window *window);

/* Hands back all jobs that have not started. The window must be closed, so no other will start. */
void window_take_all_back(struct window *window);

/* Gives the pages of a past burst back, if the window is empty. */
void window_trim(struct window *window);

/* Without the mutex */

/* Ends the jobs, each in its turn. The caller is between worker_enter() and worker_leave(). */
void window_retire(struct task_list *ended);

/* The `intercept` of a fenced kernel. */
int window_intercept(struct job *job, bool only_unstarted);

/* The `pass_on` of inspect/priority.h. Returns false if the job is in no window. */
bool window_pass_on_priority(struct job *job);

/* Returns the job's slot, with its host locked and referenced; or NULL if it is in no window. */
struct window_slot *window_find(struct job *job);

/* Unlocks the slot's host, and drops the reference. */
void window_let_go(struct window_slot *slot);
