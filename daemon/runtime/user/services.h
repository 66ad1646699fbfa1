/* What the runtime asks of the process around it, which is the daemon or a host. */
#pragma once

#include "daemon/runtime/outcome/future.h"
#include "daemon/runtime/task/scheduler.h"

struct user;
struct workqueue_item;

/* Any thread may call these. */
struct services {
    /*
     * Fails the outcome with -ETIMEDOUT unless it is final in time. Returns false without memory.
     */
    bool (*start_timer)(struct services *services, struct outcome *outcome, uint64_t nanoseconds);
    /* Returns a new outcome that is done after that delay, or NULL without memory. */
    struct outcome *(*new_timer)(struct services *services, uint64_t nanoseconds,
                                 const struct future_spec *spec);
    /* Puts the executor with that name, if any, and the NUMA node into a job's placement. */
    struct error *(*place)(struct services *services, struct placement *placement,
                           const char *executor, size_t size, uint32_t node_plus_one);
    /* Reports that a job whose placement is `counted` will not be scheduled again. */
    void (*unplace)(struct services *services, struct placement placement);
    /* How many workers the executor of that placement has. */
    unsigned (*count_workers)(struct services *services, struct placement placement);
    /* Reports an error that arrived after its outcome was final. */
    void (*late_error)(struct services *services, const struct error *error);

    /* These two are NULL in a host. */

    /* Queues bulk work on `size` bytes (offload.h). Returns false if the caller must do it. */
    bool (*start_bulk)(struct user *user, struct workqueue_item *item, size_t size);
    /* Whether the executor of that placement must repeat its order of steps. */
    bool (*is_deterministic)(struct services *services, struct placement placement);

    bool is_host;
};
