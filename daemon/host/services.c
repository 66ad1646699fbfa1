#include "daemon/host/services.h"

#include "daemon/host/cores.h"
#include "daemon/host/questions.h"
#include "daemon/host/uplink.h"
#include "daemon/inspect/stop_status.h"
#include "daemon/inspect/wire.h"
#include "daemon/io/event/event_loop.h"
#include "daemon/io/event/timers.h"
#include "daemon/io/event/wait.h"

#include <glib.h>
#include <malloc.h>

static uint64_t timed_out(struct timer *timer)
{
    job_time_out(job_of(timer->outcome));
    questions_force(job_of(timer->outcome));
    return 0;
}

static bool start_timer(struct services *services, struct outcome *outcome, uint64_t nanoseconds)
{
    (void)services;
    return timer_start(self.io.loop, &(struct timer){outcome, nanoseconds, timed_out, NULL, 0});
}

static struct outcome *new_timer(struct services *services, uint64_t nanoseconds,
                                 const struct provenance *from)
{
    (void)services;
    return wait_for_time(&self.io, nanoseconds, *from);
}

static struct error *placement(struct services *services, struct placement *placement,
                               const char *executor, size_t size, uint32_t node_plus_one)
{
    (void)services;
    struct answer answer;
    uplink_ask((struct message){.kind = MESSAGE_PLACE,
                                .size = (uint32_t)MIN(size, PHL_NAME_MAX),
                                .first = node_plus_one},
               executor, &answer);
    if (answer.number < 0)
        return error_new((int)answer.number, "%s", answer.bytes.text);
    uint8_t node = node_plus_one ? answer.placement.node : placement->node;
    if (size > 0)
        *placement = answer.placement;
    placement->node = node;
    cores_prepare_executor(placement->executor);
    return NULL;
}

static void unplace(struct services *services, struct placement placement)
{
    (void)services;
    uplink_post((struct message){.kind = MESSAGE_UNPLACE, .index = placement.executor}, NULL);
}

static unsigned count_workers(struct services *services, struct placement placement)
{
    (void)services;
    struct answer answer;
    uplink_ask((struct message){.kind = MESSAGE_WORKERS, .index = placement.executor}, NULL,
               &answer);
    return (unsigned)answer.number;
}

static void late_error(struct services *services, const struct error *error)
{
    (void)services;
    Phlwire__Error wire;
    wire_error(&wire, error);
    uplink_report(HOST_REPORT(LATE_ERROR, .error = &wire));
}

static void release_heap(struct trimmer *trimmer, bool all)
{
    (void)trimmer;
    if (all)
        malloc_trim(0);
}

bool services_init(void)
{
    static struct executor holds_nothing_back;
    self.services = (struct services){
        .start_timer = start_timer,
        .new_timer = new_timer,
        .place = placement,
        .unplace = unplace,
        .count_workers = count_workers,
        .late_error = late_error,
        .is_host = true,
    };
    self.io = (struct io){.loop = event_loop_new(NULL), .executor = &holds_nothing_back};
    user_init(&self.user, self.memory->uid, &self.storage, &self.services);
    return self.io.loop && trimmer_init(&self.trimmer, self.io.loop, release_heap);
}
