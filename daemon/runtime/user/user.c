#include "daemon/runtime/user/user.h"

#include "daemon/runtime/task/flow.h"

enum {
    EXCESS_JOBS_MAX = 1 << 18 /* refused jobs past the limit "jobs" */
};

_Thread_local const struct user *locked_user;

void user_init(struct user *user, uint32_t uid, struct storage *storage, struct services *services)
{
    *user = (struct user){
        .mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .uid = uid,
        .storage = storage,
        .services = services,
    };
    owner_init_with_flow(&user->detached, user, flow_new_user(), 0, NULL);
}

void user_deinit(struct user *user)
{
    assert(!user->names && owner_unfinished(&user->detached) == 0);
    meter_deinit(&user->records);
    meter_deinit(&user->hosts);
    meter_deinit(&user->plugins);
    meter_deinit(&user_budget(user)->meter);
    quota_return_credit();
    owner_deinit(&user->detached);
    pthread_mutex_destroy(&user->mutex);
}

bool user_is_far_over_limit(struct user *user, enum limit *limit)
{
    bool jobs = quota_taken(&user->quota) > limit_of(USER_JOBS) + EXCESS_JOBS_MAX;
    *limit = jobs ? USER_JOBS : budget_limit_passed(user_budget(user));
    return jobs || (quota_taken(&user->quota) > GUARANTEED_JOBS && total_is_far_over_limit()) ||
           budget_is_far_over_limit(user_budget(user));
}

COLD_PATH void user_count_error(struct user *user, const struct error *error)
{
    atomic_fetch_add_explicit(error->state == PHL_ERROR ? &user->failed : &user->canceled, 1,
                              memory_order_relaxed);
}

void owner_init(struct owner *owner, struct user *user, uint32_t pid,
                void (*progressed)(struct owner *owner))
{
    owner_init_with_flow(owner, user, flow_new(user->detached.flow), pid, progressed);
}
