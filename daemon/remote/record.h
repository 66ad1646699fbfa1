/* Describing a job to its host. The caller owns the job. */
#pragma once

#include "daemon/remote/frontier.h"

/* `predecessors` is NULL for a job whose turn has come, and whose buffers have been judged. */
size_t record_size(struct job *job, const struct predecessors *predecessors);
void record_write(struct slot *slot, struct job *job, const struct predecessors *predecessors);

/* A view, followed by its detail, of a lazy buffer that has been judged. */
size_t record_grant_size(const struct buffer *buffer);
void record_write_grant(struct slot *slot, const struct buffer *buffer, struct view *view);
