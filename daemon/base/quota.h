/*
 * A quota counts a user's unfinished jobs, children included: the limit "jobs". Each job takes one
 * *unit*, from any thread.
 *
 * A thread takes units from the shared count in blocks, and caches those that it frees, so that
 * making and ending a job touch nothing shared. The count therefore runs ahead of the jobs by up to
 * two blocks for each thread. A block is at most 1/4096 of the limit, so small limits are exact.
 */
#pragma once

#include "daemon/base/total.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct quota {
    alignas(64) _Atomic uint64_t taken;
    /* Set in a host. It is called after each change, and returns whether the user has room. */
    bool (*report)(void);
};

/* The units that this thread has cached, all of one quota. */
struct quota_cache {
    struct quota *quota;
    uint32_t left, most;
};

extern _Thread_local struct quota_cache quota_cache;

/* The slow paths of quota_take() and quota_give(). */
bool quota_take_shared(struct quota *quota);
void quota_give_shared(struct quota *quota);

/* Takes a unit even past the limit, since a refused job needs one. Returns false in that case. */
static inline bool quota_take(struct quota *quota)
{
    if (unlikely(quota_cache.quota != quota || quota_cache.left == 0))
        return quota_take_shared(quota);
    quota_cache.left--;
    return true;
}

static inline void quota_give(struct quota *quota)
{
    if (unlikely(quota_cache.quota != quota || quota_cache.left == quota_cache.most))
        quota_give_shared(quota);
    else
        quota_cache.left++;
}

/* Returns this thread's cached units to their quota. */
void quota_return_credit(void);

static inline uint64_t quota_taken(struct quota *quota)
{
    return atomic_load_explicit(&quota->taken, memory_order_relaxed);
}

/* The limit that has made quota_take() return false. */
static inline enum limit quota_limit_passed(struct quota *quota)
{
    return quota_taken(quota) > limit_of(USER_JOBS) || total_has_room(0) ? USER_JOBS : DAEMON_TOTAL;
}
