/*
 * The limits that phalansteryd(1) states: one table of those that can be set, and the fixed ones.
 *
 * Any thread may set a limit at any time, and it applies from the next request on. There are two
 * exceptions. A user's store keeps the size that it was made with, and a session keeps the limits
 * on handles and frames that its Welcome message has stated.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* The highest values to which the matching limits in `enum limit` can be set. */
    LIMIT_HANDLES = 1 << 22,
    LIMIT_FRAME = 32 << 20,
    LIMIT_ARGS = 1 << 20,
    LIMIT_ACCESSES = 1 << 14,
    LIMIT_AFTER = 1 << 16,
    LIMIT_MEMBERS = 1 << 21,
    LIMIT_PARTS = 1 << 16,

    /* The fixed limits. */
    LIMIT_STATE = 1 << 20,
    LIMIT_NAMES = 64 << 20, /* bytes of kernels' names that one user has the daemon keep for good */
    LIMIT_HISTORY = 256,
    LIMIT_UNSEEN_PER_SESSION = 16, /* records of jobs whose errors nobody saw */
    LIMIT_UNSEEN_PER_USER = 256,
    LIMIT_LOG = 64 << 10,
    LIMIT_MESSAGE = 1024, /* bytes of an error's message or a log line, with the terminator */
};

enum limit {
    USER_STORE,
    USER_MEMORY,
    USER_JOBS,
    USER_RECORDS,
    USER_SESSIONS,
    USER_FILES,
    USER_HOSTS,
    SESSION_HANDLES,
    REQUEST_FRAME,
    REQUEST_MEMBERS,
    REQUEST_PARTS,
    JOB_ARGS,
    JOB_ACCESSES,
    JOB_AFTER,
    DAEMON_TOTAL,
    LIMIT_COUNT,
};

struct limit_rule {
    const char *name;
    const char *per;     /* "user", "session", "request", "job" or "daemon" */
    const char *counted; /* what the number counts, as in "4096 sessions" */
    bool in_bytes;
    uint64_t least, most;
    uint64_t default_value; /* the default, unless `memory_share` makes it lower */
    /* If not 0, the default is at most the daemon's memory divided by this. */
    unsigned memory_share;
};

extern const struct limit_rule limit_rules[LIMIT_COUNT];

/* The current settings. They have their defaults when main() begins. */
extern _Atomic uint64_t limit_values[LIMIT_COUNT];

static inline uint64_t limit_of(enum limit limit)
{
    return atomic_load_explicit(&limit_values[limit], memory_order_relaxed);
}

static inline void limit_set(enum limit limit, uint64_t value)
{
    atomic_store_explicit(&limit_values[limit], value, memory_order_relaxed);
}

/* The default for a daemon that may use `memory` bytes, or the machine's memory if that is less. */
uint64_t limit_default(enum limit limit, uint64_t memory);

/*
 * Returns text such as `the limit "jobs" of 100 unfinished jobs per user`. It is valid until this
 * thread's next call.
 */
const char *limit_describe(enum limit limit, uint64_t value);
