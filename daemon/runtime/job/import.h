/*
 * An *imported* job is a client's job as a host runs it: the root of a tree of jobs. The daemon
 * keeps its real tickets, outcome and log, and hears of changes to them through `ops`.
 *
 * Most kernels only ask where their data is, and a *view* for each access answers that. The job
 * gets buffers, on mirrors of the values, when its kernel first lends, resizes or releases one.
 * Until then its `access_count` is 0.
 */
#pragma once

#include "daemon/runtime/job/job.h"
#include "daemon/runtime/value/poison.h"

#define VIEW_EMPTY UINT64_MAX

/* Where the data of one access is. */
struct view {
    uint64_t offset; /* into the store, or VIEW_EMPTY */
    uint32_t size;   /* of the data; or, if `detailed`, the distance from the view to its detail */
    uint8_t mode;
    uint8_t node;
    bool detailed;
    bool touched; /* a writer has asked for the data; with poison.h, also a reader */
};

struct view_shape {
    uint64_t size, rows, stride;
};

/*
 * The rest of a view that is not simply a plain value's bytes. It is followed by the type tag, a
 * region for each part, and the bad epochs (host/protocol/protocol.h). Each of those is padded.
 */
struct view_detail {
    struct view_shape shape;
    uint64_t base_offset, base_size; /* of the plain value's contents, if the access is granted */
    struct region region;
    uint64_t extent, covered; /* of the partition */
    uint32_t queue, original; /* the numbers of its queue and of the plain value's */
    uint32_t part_count, bad_count;
    uint16_t type_size;
    uint8_t kind;
    bool read_only, behind_read, in_part;
};

/* The thread that controls the job calls these. `log` is also called for its descendants. */
struct import_ops {
    /* Gives the job buffers, and room for its dependencies. Returns false without memory. */
    bool (*make_buffers)(struct job *job);
    /* These two precede buffer_claim() and buffer_close(). */
    void (*claim)(struct job *job, size_t index);
    void (*release)(struct job *job, size_t index);
    /* Whether the turn of a lazy access has come in the daemon. */
    bool (*has_turn)(struct job *job, size_t index);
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
    char *store, *read_only_store;
    struct view *views;
    size_t view_count;
};

static inline struct import *import_of(const struct job *job)
{
    return atomic_load_explicit(&job->outcome.remote, memory_order_relaxed);
}

/* Call this before a kernel uses its job's buffers. Returns false without memory. */
static inline bool import_make_buffers(struct job *job)
{
    return likely(!job->has_views) || import_of(job)->ops->make_buffers(job);
}

static inline uint32_t view_right(const struct view *view)
{
    return view->mode & PHL_RIGHT_MASK;
}

static inline const struct view_detail *view_detail(const struct view *view)
{
    return (const struct view_detail *)((const char *)view + view->size);
}

static inline char *view_mapping(const struct import *import, const struct view *view)
{
    return view_right(view) == PHL_READ ? import->read_only_store : import->store;
}

/* The next four take a view that has data, and match the buffer_ and value_ functions. */

static inline struct region view_region(const struct view *view)
{
    if (unlikely(view->detailed) && view_detail(view)->kind != VALUE_PLAIN)
        return view_detail(view)->region;
    size_t size = unlikely(view->detailed) ? view_detail(view)->base_size : view->size;
    return (struct region){0, size, 1, size};
}

static inline struct red_zones view_red_zones(const struct import *import, const struct view *view)
{
    uint64_t offset = unlikely(view->detailed) ? view_detail(view)->base_offset : view->offset;
    size_t size = unlikely(view->detailed) ? view_detail(view)->base_size : view->size;
    return red_zones_at(view_mapping(import, view) + offset, size, offset);
}

static inline bool view_owns_trailer(const struct view *view)
{
    return likely(!view->detailed) || !view_detail(view)->in_part ||
           region_end(view_detail(view)->region) == view_detail(view)->base_size;
}

/* Does for a view what buffer_touch() does for a buffer, and returns the data. */
OWN_PATH __attribute__((unused)) static void *view_touch(const struct import *import,
                                                         struct view *view)
{
    struct red_zones zones = view_red_zones(import, view);
    bool is_whole = likely(!view->detailed) || view_detail(view)->kind == VALUE_PLAIN;
    if (view_right(view) != PHL_READ && zones.size > 0) {
        if (view_owns_trailer(view))
            trailer_set(zones);
        if (mode_repairs(view->mode) && is_whole)
            header_repair(zones);
    }
    view->touched = true;
    if (unlikely(poison_is_on))
        poison_around(zones.data, zones.size, view_region(view));
    return view_mapping(import, view) + view->offset;
}

/* The kernel's pointer for an access, or NULL if there is no such access or it has no data. */
static inline void *import_data(const struct import *import, size_t index)
{
    if (unlikely(index >= import->view_count))
        return NULL;
    struct view *view = &import->views[index];
    if (unlikely(view->offset == VIEW_EMPTY)) {
        view->touched = true;
        return NULL;
    }
    if (view_right(view) == PHL_READ && likely(!poison_is_on))
        return import->read_only_store + view->offset;
    return view->touched ? view_mapping(import, view) + view->offset : view_touch(import, view);
}

static inline struct view_shape import_shape(const struct import *import, size_t index)
{
    if (index >= import->view_count || import->views[index].offset == VIEW_EMPTY)
        return (struct view_shape){0};
    const struct view *view = &import->views[index];
    if (view->detailed)
        return view_detail(view)->shape;
    return (struct view_shape){view->size, 1, view->size};
}
