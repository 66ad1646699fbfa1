/*
 * How the daemon and hosts report that something has failed: a code, and a sentence for the user.
 *
 * - A function that can fail returns a `struct error *`, which is NULL for success.
 * - One that makes an object returns that, or returns NULL and sets its last argument, a
 *   `struct error **`. It writes that only on failure, and a caller that needs no reason passes
 *   NULL for it.
 * - The caller owns the error. It passes that on, with error_prefix() if it knows more, or reports
 *   it and calls error_unref().
 *
 * There are two exceptions. An allocator, which can lack nothing but memory, returns NULL or false
 * as malloc() does, and its caller uses error_no_memory(). A negative errno is for the edges: the
 * calls of kernels, the wire, and thin wrappers of system calls whose callers go by the code.
 *
 * The same struct is how an outcome ends that is not done, and so it may be a cancel. It is then
 * shared by every outcome and epoch that it reaches, and by the jobs of several owners. That is why
 * it knows which owner asked for it, and which have seen it. An owner goes by its number here,
 * since the error may outlast it.
 *
 * Once it is shared, only `refs`, `seen`, `child` and the viewers change.
 */
#pragma once

#include "daemon/base/hints.h"
#include "daemon/base/limits.h"
#include "daemon/base/lock.h"

#include <phalanstery/job.h>

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Who asked for a cancel. */
struct canceler {
    uint64_t owner; /* the number of the session that did, or whose job did; or 0 */
    phl_id root;    /* if a job did, the id of its oldest ancestor, which may be itself; or 0 */
};

#define NO_CANCELER ((struct canceler){0, 0})

struct error {
    atomic_size_t refs;
    atomic_bool seen;        /* any client or kernel has looked at it */
    uint8_t state;           /* PHL_ERROR or PHL_CANCELED */
    bool is_violation;       /* see job/violation.h; false in another process's copy */
    bool is_from_disconnect; /* a cancel of the jobs of a client that has gone away */
    int code;                /* a negative errno */
    phl_id origin;           /* the outcome where it began, or 0 */
    const char *kernel;      /* of that outcome, or "". It lasts as long as the process */
    const char *message;
    struct canceler canceler;

    /* If the error began in a child: that child's record, a struct job. It is set once. */
    _Atomic(void *) child;
    void (*release_child)(void *child);

    struct lock lock; /* guards the viewers */
    uint64_t viewers_added;
    uint64_t *viewers; /* a ring of the numbers of the last owners that have looked at it */
};

/*
 * None of the functions that make an error fails. Without memory they return error_no_memory(), or
 * a plain cancel. A message is cut at LIMIT_MESSAGE bytes.
 */

/* `code` is an errno of either sign. */
MUST_USE struct error *error_new(int code, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

/* For a failed system call. The message is the text, a colon and the description of `code`. */
MUST_USE struct error *error_from_errno(int code, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

/* Like error_from_errno(), with the description alone as the message. */
MUST_USE struct error *error_from_code(int code) __attribute__((returns_nonnull));

/* -ENOMEM. It allocates nothing. */
MUST_USE struct error *error_no_memory(void) __attribute__((returns_nonnull));

/* -ENOBUFS, with a message that names the limit. */
MUST_USE struct error *error_at_limit(enum limit limit) __attribute__((returns_nonnull));

/* -ENOSPC, with a message that names USER_STORE or DAEMON_TOTAL. It allocates nothing. */
MUST_USE struct error *error_store_full(enum limit limit) __attribute__((returns_nonnull));

/* Whether it is error_store_full(DAEMON_TOTAL). */
bool error_is_of_total(const struct error *error);

/* Takes over the error, and returns one with that text before its message. NULL stays NULL. */
MUST_USE struct error *error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Takes over the error and returns its code, or 0 for NULL. */
int error_into_code(struct error *error);

/* Errors and cancels that begin at an outcome. `state` is PHL_ERROR or PHL_CANCELED. */
MUST_USE struct error *error_newv_at(int state, int code, phl_id origin, const char *kernel,
                                     const char *format, va_list values)
    __attribute__((format(printf, 5, 0)));

MUST_USE struct error *error_new_at(int state, int code, phl_id origin, const char *kernel,
                                    const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Makes a cancel that somebody asked for. Cancels from error_new_at() have no canceler. */
MUST_USE struct error *error_new_cancel(struct canceler canceler, phl_id origin, const char *kernel,
                                        const char *message);

/* Both accept NULL. */
struct error *error_ref(struct error *error);
void error_unref(struct error *error);

/* Sets the last argument of a function that has failed to make an object. Returns NULL. */
static inline void *error_set(struct error **out, struct error *error)
{
    if (out)
        *out = error;
    else
        error_unref(error);
    return NULL;
}

/* Takes over `error`, and stores it in place of `*stored`, which it unrefs. Both may be NULL. */
static inline void error_replace(struct error **stored, struct error *error)
{
    error_unref(*stored);
    *stored = error;
}

/* error_unref() as the destructor of a container's elements. */
void error_unref_element(void *error);

/* Remembers that this owner, or one of its kernels, has looked at the error. Accepts NULL. */
void error_mark_seen(struct error *error, uint64_t owner);

/*
 * Whether error_mark_seen() was called for this owner. An error may forget an owner, for want of
 * memory or after hundreds of others have looked.
 */
bool error_was_seen_by(struct error *error, uint64_t owner);

/* Whether it is an error, or a cancel that the owner with that number did not ask for. */
static inline bool error_is_unexpected(const struct error *error, uint64_t owner)
{
    return error->state == PHL_ERROR || error->canceler.owner != owner;
}

/* Whether `later` takes the place of `first`, which may be NULL: an error beats a cancel. */
static inline bool error_outranks(const struct error *later, const struct error *first)
{
    return later && (!first || (first->state == PHL_CANCELED && later->state == PHL_ERROR));
}

/* The system has run out of something, so the same call may work later. */
static const int transient_errnos[] = {EMFILE, ENFILE, ENOMEM};

#define TRANSIENT_ERRNO_COUNT (sizeof transient_errnos / sizeof *transient_errnos)

static inline bool errno_is_transient(int code)
{
    for (size_t i = 0; i < TRANSIENT_ERRNO_COUNT; i++)
        if (code == transient_errnos[i])
            return true;
    return false;
}

/* The description of an errno of either sign. Unlike strerror(), it is safe on any thread. */
const char *errno_text(int code);
