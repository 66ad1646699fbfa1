/*
 * The buffers of a root. A root sees its values through plain views, and gets real buffers only
 * when it lends, resizes or releases one.
 *
 * Each buffer is then on a *mirror*: a local value that stands for the daemon's, so that the
 * runtime treats it like any other. Changes are passed on to the daemon: new contents at once, and
 * the state of the epochs when the last buffer on the mirror has retired.
 */
#pragma once

#include "daemon/host/jobs/root.h"

/* These four implement struct import_ops, which describes them. */
bool mirrors_make(struct job *job);
void mirror_claim(struct job *job, size_t index);
void mirror_release(struct job *job, size_t index);
void mirrors_close(struct job *job);

/* Grants a lazy access of a job from graph_find_root(). `view` is followed by its detail. */
void mirror_grant(struct job *job, size_t index, const struct view *view);

/* Frees the mirrors of a job that has some and has ended. It follows root_report_end(). */
void mirrors_free(struct job *job);
