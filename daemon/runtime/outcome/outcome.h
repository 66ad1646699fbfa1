/*
 * An outcome has two events. It *settles* when it leaves the pending state, and it *stops* when no
 * code is running for it any more. They coincide unless it is canceled after it has started.
 *
 * `word` holds the state, those flags and a lock bit. The compare-and-swap that takes the lock
 * decides every race. The lock guards `waiters`. `error` and `result` never change once the word
 * says that the outcome is final, so they are read without it.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/base/lock.h"
#include "daemon/base/worklist.h"

struct outcome;

struct outcome_type {
    uint32_t kind; /* PHL_KIND_JOB and so on */
    const char *noun;
    /* outcome_fail() settled it. Runs under the caller's locks, so it defers all but signals. */
    void (*interrupted)(struct outcome *outcome);
    /* A ticket of one of its buffers got its turn. */
    void (*granted)(struct outcome *outcome);
    /* The last reference has gone. If this is set, it calls outcome_free() now or later. */
    void (*unreferenced)(struct outcome *outcome);
    void (*free)(struct outcome *outcome);
    /*
     * outcome_fail() calls this under the lock of one that is OUTCOME_FORWARDED, and returns what
     * it does. PHL_AFTER_END leaves the outcome pending, for the ending that is on its way.
     */
    int (*intercept)(struct outcome *outcome);
    /* Who asks for a cancel that it brings on itself. Every holder of buffers has this. */
    struct canceler (*canceler)(struct outcome *outcome);
    bool is_job; /* a struct job. The proxy of a job in a host has that kind, and is none */
};

enum {
    OUTCOME_STATE = 3,
    OUTCOME_STARTED = 1 << 2,
    OUTCOME_STOPPED = 1 << 3,
    OUTCOME_LOCKED = 1 << 4,
    OUTCOME_WATCHED = 1 << 5, /* it has had a waiter */
    OUTCOME_EXPORTED = 1 << 6,
    OUTCOME_FORWARDED = 1 << 7, /* another process decides when it starts and ends */
    OUTCOME_DECIDED = 1 << 8,   /* it has ended there, so nothing outside may settle it */
    OUTCOME_FORCED = 1 << 9,    /* it is stopping, and its grace period has begun */
};

struct outcome {
    _Atomic uint32_t refs; /* first, for the slabs */
    _Atomic uint32_t word;
    phl_id id;
    const struct outcome_type *type;
    const char *kernel;   /* its name, which lasts as long as the process, or "" */
    struct work *waiters; /* newest first; a job clears from here on */
    struct error *error;

    /* While it is a member of a scope. The parent's owner alone uses the first three. */
    union {
        struct outcome *sibling;
        _Atomic(void *) remote; /* of a job that is no member, but forwarded or imported */
    };
    bool named;
    bool excused;        /* the kernel has seen its error, or has dropped its handle */
    atomic_bool retired; /* the child will not touch itself again */

    uint8_t result_size;
    uint32_t uid;
    unsigned char result[PHL_RESULT_MAX];
};

/* Its work is deferred once, on the thread that causes the event. */
struct waiter {
    struct work work;
    struct work **link; /* NULL unless it is in an outcome's list */
    bool until_stopped;
    bool prompt; /* its work runs at once instead, under the outcome's lock */
};

/* A waiter that knows what it waits for, and for whom. */
struct dependency {
    struct waiter waiter;
    struct outcome *on;
    struct outcome *dependent;
    _Atomic phl_id id; /* of `on`, for listings, to which that may be gone */
    phl_id cause;      /* in a job, for traces: composite_cause() of `on` once that has ended */
};

static inline struct outcome *outcome_ref(struct outcome *outcome)
{
    atomic_fetch_add_explicit(&outcome->refs, 1, memory_order_relaxed);
    return outcome;
}

/* Takes a reference, which the dependent lets go of. */
static inline void dependency_set(struct dependency *dependency, struct outcome *on)
{
    dependency->on = outcome_ref(on);
    atomic_store_explicit(&dependency->id, on->id, memory_order_relaxed);
}

void outcome_destroy(struct outcome *outcome);
void outcome_free(struct outcome *outcome);

static inline void outcome_unref(struct outcome *outcome)
{
    if (outcome && atomic_fetch_sub_explicit(&outcome->refs, 1, memory_order_acq_rel) == 1)
        outcome_destroy(outcome);
}

static inline uint32_t outcome_word(struct outcome *outcome)
{
    return atomic_load_explicit(&outcome->word, memory_order_acquire);
}

static inline int outcome_state(struct outcome *outcome)
{
    return (int)(outcome_word(outcome) & OUTCOME_STATE);
}

/* The word, once the prompt waiters have heard of it. Whoever tells a client of it reads this. */
static inline uint32_t outcome_word_told(struct outcome *outcome)
{
    uint32_t word;
    for (unsigned tries = 0; (word = outcome_word(outcome)) & OUTCOME_LOCKED;)
        lock_back_off(&tries);
    return word;
}

static inline int outcome_state_told(struct outcome *outcome)
{
    return (int)(outcome_word_told(outcome) & OUTCOME_STATE);
}

/* Returns the word, to be passed back changed or not. */
static inline uint32_t outcome_lock(struct outcome *outcome)
{
    for (unsigned tries = 0;; lock_back_off(&tries)) {
        uint32_t word = atomic_load_explicit(&outcome->word, memory_order_relaxed);
        if (!(word & OUTCOME_LOCKED) &&
            atomic_compare_exchange_weak_explicit(&outcome->word, &word, word | OUTCOME_LOCKED,
                                                  memory_order_acquire, memory_order_relaxed))
            return word;
    }
}

static inline void outcome_unlock(struct outcome *outcome, uint32_t word)
{
    atomic_store_explicit(&outcome->word, word, memory_order_release);
}

/* Changes a word that is just as expected, and so needs no lock. */
static inline bool outcome_swap(struct outcome *outcome, uint32_t from, uint32_t to)
{
    return atomic_compare_exchange_strong_explicit(&outcome->word, &from, to, memory_order_acq_rel,
                                                   memory_order_relaxed);
}

/* From now on only outcome_finish() stops it. False if it is already final. */
bool outcome_start(struct outcome *outcome);

/*
 * Stops it, and settles it unless something else did first. It is done if `error` is NULL, with
 * the result that it already holds if `result` is NULL too. Returns whether this call settled it.
 */
bool outcome_finish(struct outcome *outcome, struct error *error, const void *result, size_t size);

/* Settles it from outside. Returns PHL_BEFORE_START, PHL_AFTER_START or PHL_AFTER_END. */
int outcome_fail(struct outcome *outcome, struct error *error);

/* The same, and takes over the error. */
int outcome_fail_with(struct outcome *outcome, struct error *error);

/* outcome_fail() with a cancel that begins at this outcome. */
int outcome_cancel_by(struct outcome *outcome, struct canceler canceler, const char *why);

/* The same for a cancel that no client or kernel has asked for. */
static inline int outcome_cancel(struct outcome *outcome, const char *why)
{
    return outcome_cancel_by(outcome, NO_CANCELER, why);
}

/* New errors that begin at this outcome. */
MUST_USE struct error *outcome_error(const struct outcome *outcome, int code, const char *format,
                                     ...) __attribute__((format(printf, 3, 4)));
MUST_USE struct error *outcome_cancellation(const struct outcome *outcome, struct canceler canceler,
                                            const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Compares two phl_id, for tsearch(). */
int outcome_compare_ids(const void *left, const void *right);

/* False if the event has already happened. The caller keeps a reference while it waits. */
bool outcome_subscribe(struct outcome *outcome, struct waiter *waiter);

/* False if the waiter is not waiting: its work has run, is about to, or was never subscribed. */
bool outcome_unsubscribe(struct outcome *outcome, struct waiter *waiter);

/* Lets outcome_find() find it without a walk over the slabs. False without memory. */
bool outcome_export(struct outcome *outcome);

/* A new reference to an exported outcome, or NULL. */
struct outcome *outcome_find(phl_id id);

/* For one that is final and has not stopped. Returns true once: when its grace period begins. */
bool outcome_begin_grace(struct outcome *outcome);

/*
 * From now on another process decides when it starts and ends, and outcome_fail() asks its type's
 * `intercept`. Returns false, and changes nothing, if it is final.
 */
static inline bool outcome_forward(struct outcome *outcome, void *remote)
{
    uint32_t word = outcome_lock(outcome);
    bool is_pending = !(word & OUTCOME_STATE);
    if (is_pending)
        atomic_store_explicit(&outcome->remote, remote, memory_order_relaxed);
    outcome_unlock(outcome, is_pending ? word | OUTCOME_FORWARDED : word);
    return is_pending;
}

/* Undoes that. If it `has_run` in that process, only outcome_finish() can still settle it. */
static inline void outcome_end_forwarding(struct outcome *outcome, bool has_run)
{
    uint32_t word = outcome_lock(outcome) & ~(uint32_t)OUTCOME_FORWARDED;
    if (has_run && !(word & OUTCOME_STATE))
        word |= OUTCOME_STARTED | OUTCOME_DECIDED;
    outcome_unlock(outcome, word);
}
