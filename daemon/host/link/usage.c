#include "daemon/host/link/usage.h"

#include "daemon/host/link/ipc.h"

/* The daemon is told of a change once it reaches 1/this of the limit, so small limits are exact. */
enum {
    SLACK_SHARE = 4096
};

struct usage {
    enum limit limit;
    pthread_mutex_t mutex;
    _Atomic uint64_t told;
    atomic_bool is_over; /* the daemon's last answer was that the use does not fit */
};

static struct usage jobs = {.limit = USER_JOBS, .mutex = PTHREAD_MUTEX_INITIALIZER};
static struct usage memory = {.limit = USER_MEMORY, .mutex = PTHREAD_MUTEX_INITIALIZER};

static uint64_t use_of(const struct usage *usage)
{
    return usage == &jobs ? quota_taken(&this_host.user.quota)
                          : budget_used(&this_host.storage.budget);
}

COLD_PATH static bool tell(struct usage *usage)
{
    pthread_mutex_lock(&usage->mutex);
    struct message message = {
        .kind = MESSAGE_CHARGE, .index = usage->limit, .first = use_of(usage)};
    struct answer answer = {.number = true};
    if (message.first > usage->told || (usage->is_over && message.first > 0))
        ipc_ask(message, NULL, &answer);
    else
        ipc_post(message, NULL);
    usage->told = message.first;
    usage->is_over = !answer.number;
    pthread_mutex_unlock(&usage->mutex);
    return answer.number;
}

static bool report(struct usage *usage)
{
    uint64_t slack = limit_of(usage->limit) / SLACK_SHARE;
    uint64_t told = atomic_load_explicit(&usage->told, memory_order_relaxed);
    uint64_t use = use_of(usage);
    bool is_close = use <= told + slack && told <= use + slack;
    return (is_close && !atomic_load_explicit(&usage->is_over, memory_order_relaxed)) ||
           tell(usage);
}

static bool report_jobs(void)
{
    return report(&jobs);
}

static void tell_values(void)
{
    atomic_store_explicit(&this_host.memory->values,
                          atomic_load_explicit(&this_host.storage.values, memory_order_relaxed),
                          memory_order_relaxed);
}

static bool report_memory(void)
{
    tell_values();
    return report(&memory);
}

void usage_init(void)
{
    budget_init(&this_host.storage.budget);
    this_host.storage.budget.report = report_memory;
    this_host.user.quota.report = report_jobs;
}

void usage_flush(void)
{
    if (jobs.told > use_of(&jobs))
        tell(&jobs);
    if (memory.told > use_of(&memory))
        tell(&memory);
    if (atomic_load(&this_host.memory->values) != atomic_load(&this_host.storage.values))
        tell_values();
}
