/*
 * An error or a cancel. One fault is shared by every outcome and epoch that it reaches, and so by
 * the jobs of several owners. It therefore knows which owner asked for it and which have seen it.
 * An owner goes by its number here, since the fault may outlast it.
 *
 * Only `refs`, `seen`, `child` and the viewers change once it is shared. `lock` guards the viewers.
 */
#pragma once

#include "daemon/core/lock.h"

#include <phalanstery/job.h>

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>

struct job;

/* Who asked for a cancel. */
struct canceler {
    uint64_t owner; /* the number of the session that did, or whose job did; or 0 */
    phl_id root;    /* if a job did, the id of its oldest ancestor, which may be itself; or 0 */
};

#define NO_CANCELER ((struct canceler){0, 0})

struct fault {
    atomic_size_t refs;
    atomic_bool seen;        /* any client or kernel has looked at it */
    uint8_t state;           /* PHL_ERROR or PHL_CANCELED */
    bool is_slip;            /* see slip.h; a copy in another process does not say */
    bool is_from_disconnect; /* a cancel of the jobs of a client that has gone away */
    int code;
    phl_id origin;
    const char *kernel; /* lasts as long as the process */
    const char *message;
    struct canceler canceler;

    /* The record of its origin, if that was a child (archive.h). It is set once. */
    _Atomic(struct job *) child;
    void (*release_child)(struct job *child);

    struct lock lock;
    uint64_t viewers_added;
    uint64_t *viewers; /* a ring of the numbers of the last owners that have looked at it */
};

/* Why a request is turned down. A code of 0 means that it is not. */
struct refusal {
    int code;
    const char *why;
};

#define ACCEPTED ((struct refusal){0, NULL})
#define REFUSED(errno_value, text) ((struct refusal){-(errno_value), text})
#define REFUSED_FOR_MEMORY REFUSED(ENOMEM, "the daemon is out of memory")

/* Never fails: without memory it returns a shared fault of that state which says so. */
struct fault *fault_new(int state, int code, phl_id origin, const char *kernel, const char *format,
                        va_list values) __attribute__((format(printf, 5, 0)));

struct fault *fault_with(int state, int code, phl_id origin, const char *kernel, const char *format,
                         ...) __attribute__((format(printf, 5, 6)));

/* A cancel that somebody asked for. Those from the two above have no canceler. */
struct fault *fault_new_cancel(struct canceler canceler, phl_id origin, const char *kernel,
                               const char *message);

/* Both accept NULL. */
struct fault *fault_ref(struct fault *fault);
void fault_unref(struct fault *fault);

/* fault_unref() as the destructor of a container's elements. */
void fault_unref_element(void *fault);

/* Notes that the owner with that number, or one of its kernels, has looked at it. Accepts NULL. */
void fault_look(struct fault *fault, uint64_t owner);

/* It may forget an owner, for want of memory or after hundreds of others have looked. */
bool fault_was_seen_by(struct fault *fault, uint64_t owner);

/* Whether it is an error, or a cancel that the owner with that number did not ask for. */
static inline bool fault_counts_as_error(const struct fault *fault, uint64_t owner)
{
    return fault->state == PHL_ERROR || fault->canceler.owner != owner;
}

/* Whether `later` takes the place of `first`, which may be NULL: an error beats a cancel. */
static inline bool fault_beats(const struct fault *later, const struct fault *first)
{
    return later && (!first || (first->state == PHL_CANCELED && later->state == PHL_ERROR));
}
