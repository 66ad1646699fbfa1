/*
 * Describing a job to its host. The caller controls the job, and holds the host's mutex.
 * `predecessors` is NULL for a job whose turn has come, and whose buffers have been accepted.
 */
#pragma once

#include "daemon/remote/forward/frontier.h"

size_t record_size(struct job *job, const struct predecessors *predecessors);
void record_write(struct window_slot *slot, struct job *job,
                  const struct predecessors *predecessors);

/* A *grant* describes a lazy buffer that has been accepted. It is a view followed by its detail. */
size_t record_grant_size(const struct buffer *buffer);
void record_write_grant(struct window_slot *slot, const struct buffer *buffer, struct view *view);
