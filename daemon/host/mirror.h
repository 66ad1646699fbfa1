/*
 * The buffers of a root. Each is on a value of its own, a mirror of the daemon's, so that the core
 * lends, resizes and judges it like any other. What that changes is passed on to the daemon: new
 * contents at once, and the state of the epochs when the last buffer on the mirror has retired.
 */
#pragma once

#include "daemon/host/root.h"

/* These are import_ops. */
bool mirrors_make(struct job *job);
void mirror_claim(struct job *job, size_t index);
void mirror_release(struct job *job, size_t index);
void mirrors_close(struct job *job);

/* For a job that has been commanded. `view` is that of a lazy access, with its detail. */
void mirror_grant(struct job *job, size_t index, const struct view *view);

/* For a job that has buffers and has ended, after root_report_end(). */
void mirrors_free(struct job *job);
