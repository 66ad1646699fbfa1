/*
 * A user's unfinished jobs, children included: the limit "jobs".
 *
 * A thread takes places from the shared count a block at a time and keeps those that it frees, so
 * that making and ending a job touch nothing shared. The count therefore runs ahead of the jobs by
 * up to two blocks for each thread. A block is at most 1/4096 of the limit, so small limits are
 * exact.
 */
#pragma once

#include "daemon/base/total.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct quota {
    alignas(64) _Atomic uint64_t taken;
    /* In a host: hears of each change, and says in place of the limit whether there is room. */
    bool (*report)(void);
};

/* The places that this thread holds, all of one quota. */
struct quota_credit {
    struct quota *quota;
    uint32_t left, most;
};

extern _Thread_local struct quota_credit quota_credit;

bool quota_take_shared(struct quota *quota);
void quota_give_shared(struct quota *quota);

/* Takes a place in any case, and returns whether it is within the limit. */
static inline bool quota_take(struct quota *quota)
{
    if (unlikely(quota_credit.quota != quota || quota_credit.left == 0))
        return quota_take_shared(quota);
    quota_credit.left--;
    return true;
}

static inline void quota_give(struct quota *quota)
{
    if (unlikely(quota_credit.quota != quota || quota_credit.left == quota_credit.most))
        quota_give_shared(quota);
    else
        quota_credit.left++;
}

/* Gives back the places that this thread holds. */
void quota_return_credit(void);

static inline uint64_t quota_taken(struct quota *quota)
{
    return atomic_load_explicit(&quota->taken, memory_order_relaxed);
}

/* The limit that a place has been refused for. */
static inline enum limit quota_limit_passed(struct quota *quota)
{
    return quota_taken(quota) > limit_of(USER_JOBS) || total_has_room(0) ? USER_JOBS : DAEMON_TOTAL;
}
