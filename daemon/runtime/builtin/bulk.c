#include "daemon/runtime/builtin/bulk.h"

#include "daemon/runtime/job/lifecycle.h"
#include "daemon/runtime/job/wait_count.h"

#include <stdlib.h>

struct bulk_item {
    struct workqueue_item item;
    struct job *job;
    void (*work)(struct job *job);
};

static void run(struct workqueue_item *item)
{
    const struct bulk_item *bulk = container_of(item, struct bulk_item, item);
    if (outcome_state(&bulk->job->outcome) == PHL_PENDING)
        bulk->work(bulk->job);
    job_signal(bulk->job, ONE_SIGNAL, 0);
}

static void done(struct workqueue_item *item)
{
    free(container_of(item, struct bulk_item, item));
}

bool bulk_start(struct job *job, size_t size, void (*work)(struct job *job))
{
    struct user *user = job->task.owner->user;
    struct services *services = user->services;
    if (!services->start_bulk || services->is_deterministic(services, job->task.placement))
        return false;
    struct bulk_item *bulk = malloc(sizeof *bulk);
    if (!bulk)
        return false;
    *bulk = (struct bulk_item){{.run = run, .done = done}, job, work};
    if (!services->start_bulk(user, &bulk->item, size)) {
        free(bulk);
        return false;
    }
    job_await_signal(job);
    return true;
}
