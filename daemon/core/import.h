/*
 * An imported job is a client's job as a host runs it: the root of a tree of jobs. The daemon keeps
 * its real tickets, outcome and log, and hears of them through `ops`.
 *
 * Most kernels only ask where their data is, and the views answer that. The job gets buffers when
 * its kernel first needs more, and has no accesses until then.
 */
#pragma once

#include "daemon/core/job.h"

#define VIEW_EMPTY UINT64_MAX

/* Where the data of one access is. */
struct view {
    uint64_t offset; /* into the store, or VIEW_EMPTY */
    uint32_t size;   /* or, if `detailed`, the distance from the view to its shape */
    uint8_t mode;
    uint8_t node;
    bool detailed;
    bool touched; /* an overwrite has asked for the data */
};

struct view_shape {
    uint64_t size, rows, stride;
};

/* The job's owner calls these, or for `log` that of a descendant. */
struct import_ops {
    /* Gives it buffers and room for its dependencies. False without memory. */
    bool (*make_buffers)(struct job *job);
    /* These two precede buffer_claim() and buffer_close(). */
    void (*claim)(struct job *job, size_t index);
    void (*release)(struct job *job, size_t index);
    /* Fills in a dependency. */
    void (*fetch_dependency)(struct job *job, size_t index);
    void (*log)(struct job *job, const char *line, size_t size);
    void (*progress)(struct job *job, uint64_t done, uint64_t total);

    void (*step_ended)(struct job *job, uint64_t duration);
    /* Its outcome is final, and it is about to close its buffers. */
    void (*closing)(struct job *job);
    /* Takes over the reference that the job has to itself. */
    void (*ended)(struct job *job);
};

struct import {
    const struct import_ops *ops;
    char *store;
    struct view *views;
    size_t view_count;
};

static inline struct import *import_of(const struct job *job)
{
    return atomic_load_explicit(&job->outcome.remote, memory_order_relaxed);
}

/* Precedes any use of a job's buffers by its kernel. False without memory. */
static inline bool import_make_buffers(struct job *job)
{
    return likely(!job->has_views) || import_of(job)->ops->make_buffers(job);
}

static inline void *import_data(const struct import *import, size_t index)
{
    if (unlikely(index >= import->view_count))
        return NULL;
    struct view *view = &import->views[index];
    if ((view->mode & PHL_RIGHT_MASK) == PHL_OVERWRITE)
        view->touched = true;
    return likely(view->offset != VIEW_EMPTY) ? import->store + view->offset : NULL;
}

static inline struct view_shape import_shape(const struct import *import, size_t index)
{
    if (index >= import->view_count || import->views[index].offset == VIEW_EMPTY)
        return (struct view_shape){0};
    const struct view *view = &import->views[index];
    if (view->detailed)
        return *(const struct view_shape *)((const char *)view + view->size);
    return (struct view_shape){view->size, 1, view->size};
}
