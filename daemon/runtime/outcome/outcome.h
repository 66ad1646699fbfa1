/*
 * An outcome is the result of a job or a future: pending at first, and then done, failed or
 * canceled for good. Any thread with a reference may use it.
 *
 * An outcome has two events. It *settles* when it leaves the pending state, and it *stops* when no
 * code is running for it any more. They coincide unless it is canceled after it has started.
 *
 * `word` holds the state, some flags and a lock bit. The compare-and-swap that takes the lock
 * decides every race. The lock guards `waiters`. `error` and `result` never change once the word
 * says that the outcome is final, so they are read without it.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/base/lock.h"
#include "daemon/base/worklist.h"

struct outcome;

/* What differs between the kinds of outcome. Each needs `free`, and may omit the other hooks. */
struct outcome_type {
    uint32_t kind; /* PHL_KIND_JOB and so on */
    const char *noun;
    /*
     * outcome_fail() has settled it. This runs under that caller's locks, so it may signal a job
     * and must defer anything else.
     */
    void (*interrupted)(struct outcome *outcome);
    /* A ticket of one of its buffers has been granted. */
    void (*granted)(struct outcome *outcome);
    /* The last reference has gone. If this is set, it calls outcome_free() now or later. */
    void (*unreferenced)(struct outcome *outcome);
    void (*free)(struct outcome *outcome);
    /*
     * outcome_fail() calls this under the lock if OUTCOME_FORWARDED is set, and returns its result.
     * PHL_AFTER_END leaves the outcome pending, because its ending is on its way. So does
     * PHL_AFTER_START with `only_unstarted`.
     */
    int (*intercept)(struct outcome *outcome, bool only_unstarted);
    /* The canceler for its own or-cancel accesses. Every kind that holds buffers has this. */
    struct canceler (*canceler)(struct outcome *outcome);
    bool is_job; /* it is a struct job, which a proxy with PHL_KIND_JOB is not */
};

enum {
    OUTCOME_STATE = 3,
    OUTCOME_STARTED = 1 << 2,
    OUTCOME_STOPPED = 1 << 3,
    OUTCOME_LOCKED = 1 << 4,
    OUTCOME_WATCHED = 1 << 5, /* it has had a waiter */
    OUTCOME_EXPORTED = 1 << 6,
    OUTCOME_FORWARDED = 1 << 7, /* another process decides when it starts and ends */
    OUTCOME_DECIDED = 1 << 8,   /* it has ended there, so outcome_fail() comes too late */
    OUTCOME_FORCED = 1 << 9,    /* it is stopping, and its grace period has begun */
};

struct outcome {
    _Atomic uint32_t refs; /* first, for the slabs */
    _Atomic uint32_t word;
    phl_id id;
    const struct outcome_type *type;
    const char *kernel;   /* the kernel's name, which lasts as long as the process; or "" */
    struct work *waiters; /* newest first. build.c zeroes a job from this field on */
    struct error *error;

    /*
     * For a member of a scope (job/scope.h). Only the thread that controls the parent writes
     * `sibling`, `has_handle` and `excused`.
     */
    union {
        struct outcome *sibling;
        _Atomic(void *) remote; /* of a forwarded or imported job, which is in no scope */
    };
    bool has_handle;
    bool excused;           /* its failure will not fail the parent: see scope_excuse() */
    atomic_bool has_exited; /* the child will not touch itself again, so the parent may free it */

    uint8_t result_size;
    uint32_t uid;
    unsigned char result[PHL_RESULT_MAX];
};

/*
 * Waits for an outcome to settle or to stop. Its work is deferred once, on the thread that causes
 * the event.
 */
struct waiter {
    struct work work;
    struct work **link; /* NULL unless it is in an outcome's list */
    bool until_stopped;
    /*
     * Its work runs at once instead, under the outcome's lock. Reports to clients use this, so that
     * a client never hears of an effect before its cause.
     */
    bool is_immediate;
};

/* A waiter that knows what it waits for, and for whom. */
struct dependency {
    struct waiter waiter;
    struct outcome *on;
    struct outcome *dependent;
    _Atomic phl_id id; /* the id of `on`, which listings read even after `on` is freed */
    phl_id cause;      /* for a job's trace: composite_cause() of `on`, once that has ended */
};

static inline struct outcome *outcome_ref(struct outcome *outcome)
{
    atomic_fetch_add_explicit(&outcome->refs, 1, memory_order_relaxed);
    return outcome;
}

/* Points the dependency at `on`, with a new reference that the dependent must drop. */
static inline void dependency_set(struct dependency *dependency, struct outcome *on)
{
    dependency->on = outcome_ref(on);
    atomic_store_explicit(&dependency->id, on->id, memory_order_relaxed);
}

/* The slow path of outcome_unref(): the last reference has gone. */
void outcome_destroy(struct outcome *outcome);

/* Frees an outcome that has no references. */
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

/*
 * Reads the word while it is not locked, so that the immediate waiters have run. Whoever tells a
 * client about the outcome must read it this way.
 */
static inline uint32_t outcome_word_stable(struct outcome *outcome)
{
    uint32_t word;
    for (unsigned tries = 0; (word = outcome_word(outcome)) & OUTCOME_LOCKED;)
        lock_back_off(&tries);
    return word;
}

static inline int outcome_state_stable(struct outcome *outcome)
{
    return (int)(outcome_word_stable(outcome) & OUTCOME_STATE);
}

/* Takes the lock, and returns the word. outcome_unlock() stores it back, changed or not. */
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
    debug_assert(outcome_word(outcome) & OUTCOME_LOCKED);
    atomic_store_explicit(&outcome->word, word, memory_order_release);
}

/* Changes the word without the lock. Returns false if the word is not exactly `from`. */
static inline bool outcome_swap(struct outcome *outcome, uint32_t from, uint32_t to)
{
    return atomic_compare_exchange_strong_explicit(&outcome->word, &from, to, memory_order_acq_rel,
                                                   memory_order_relaxed);
}

/* Marks it as started, so that only outcome_finish() stops it. Returns false if it is final. */
bool outcome_start(struct outcome *outcome);

/*
 * Stops the outcome, and settles it unless something else has. Returns whether this call settled
 * it. A NULL `error` means done. A NULL `result` keeps the result that the outcome holds. The
 * caller keeps its reference to the error.
 */
bool outcome_finish(struct outcome *outcome, struct error *error, const void *result, size_t size);

/*
 * Settles the outcome from outside, as a cancel or a timeout does. Returns PHL_BEFORE_START,
 * PHL_AFTER_START, or PHL_AFTER_END if it came too late. It does not take over the error.
 */
int outcome_fail(struct outcome *outcome, struct error *error);

/* Like outcome_fail(), but takes over the error. */
int outcome_fail_with(struct outcome *outcome, struct error *error);

/* outcome_fail() with a cancel that begins at this outcome. */
int outcome_cancel_by(struct outcome *outcome, struct canceler canceler, const char *why);

/* The same for a client. With `only_unstarted`, PHL_AFTER_START means that nothing was changed. */
int outcome_cancel_for_client(struct outcome *outcome, struct canceler canceler,
                              bool only_unstarted);

/* Like outcome_cancel_by(), for a cancel that no client or kernel has asked for. */
static inline int outcome_cancel(struct outcome *outcome, const char *why)
{
    return outcome_cancel_by(outcome, NO_CANCELER, why);
}

/* These make an error and a cancel that begin at this outcome. They do not settle it. */
MUST_USE struct error *outcome_error(const struct outcome *outcome, int code, const char *format,
                                     ...) __attribute__((format(printf, 3, 4)));
MUST_USE struct error *outcome_cancellation(const struct outcome *outcome, struct canceler canceler,
                                            const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Compares two phl_id, for tsearch(). */
int outcome_compare_ids(const void *left, const void *right);

/*
 * Adds a waiter, or returns false if its event has already happened. The caller keeps a reference
 * to the outcome while it waits.
 */
bool outcome_subscribe(struct outcome *outcome, struct waiter *waiter);

/* Removes a waiter. Returns false if its work has run or is about to, or if it was never added. */
bool outcome_unsubscribe(struct outcome *outcome, struct waiter *waiter);

/* Lets outcome_find() find it without a walk over the slabs. Returns false without memory. */
bool outcome_export(struct outcome *outcome);

/* Returns a new reference to the exported outcome with that id, or NULL. */
struct outcome *outcome_find(phl_id id);

/*
 * Begins the grace period of an outcome that has settled and has not stopped. Returns false for any
 * other, or if the period has begun already.
 */
bool outcome_begin_grace(struct outcome *outcome);

/*
 * Leaves it to another process when the outcome starts and ends. From now on outcome_fail() asks
 * the type's `intercept`. Returns false, and changes nothing, if the outcome is final.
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

/* Undoes outcome_forward(). If it `has_run` there, only outcome_finish() can still settle it. */
static inline void outcome_end_forwarding(struct outcome *outcome, bool has_run)
{
    uint32_t word = outcome_lock(outcome) & ~(uint32_t)OUTCOME_FORWARDED;
    if (has_run && !(word & OUTCOME_STATE))
        word |= OUTCOME_STARTED | OUTCOME_DECIDED;
    outcome_unlock(outcome, word);
}
