#include "daemon/host/services.h"

#include "daemon/host/jobs/local_executors.h"
#include "daemon/host/link/ipc.h"
#include "daemon/host/questions.h"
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
    return timer_start(this_host.io.loop,
                       &(struct timer){outcome, nanoseconds, timed_out, NULL, 0});
}

static struct outcome *new_timer(struct services *services, uint64_t nanoseconds,
                                 const struct future_spec *from)
{
    (void)services;
    return wait_for_time(&this_host.io, nanoseconds, *from);
}

static struct error *place(struct services *services, struct placement *placement,
                           const char *executor, size_t size, uint32_t node_plus_one)
{
    (void)services;
    struct answer answer;
    ipc_ask((struct message){.kind = MESSAGE_PLACE,
                             .size = (uint32_t)MIN(size, PHL_NAME_MAX),
                             .first = node_plus_one},
            executor, &answer);
    if (answer.number < 0)
        return error_new((int)answer.number, "%s", answer.bytes.text);
    uint8_t node = node_plus_one ? answer.placement.node : placement->node;
    if (size > 0)
        *placement = answer.placement;
    placement->node = node;
    local_executor_prepare(placement->executor);
    return NULL;
}

static void unplace(struct services *services, struct placement placement)
{
    (void)services;
    ipc_post((struct message){.kind = MESSAGE_UNPLACE, .index = placement.executor}, NULL);
}

static unsigned count_workers(struct services *services, struct placement placement)
{
    (void)services;
    struct answer answer;
    ipc_ask((struct message){.kind = MESSAGE_WORKERS, .index = placement.executor}, NULL, &answer);
    return (unsigned)answer.number;
}

static void late_error(struct services *services, const struct error *error)
{
    (void)services;
    Phlwire__Error wire;
    wire_error(&wire, error);
    ipc_report(HOST_REPORT(LATE_ERROR, .error = &wire));
}

/*
 * Returns the first id of a block. Ids count nanoseconds, and the daemon must not run ahead of the
 * clock. So the batches begin small, and grow only in a host that needs many.
 */
static phl_id claim_ids(void)
{
    enum {
        BATCH_MAX = 1 << 20
    };
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static struct id_block left;
    static uint64_t batch = 2 * BLOCK_IDS;
    pthread_mutex_lock(&mutex);
    if (left.next == left.end) {
        struct answer answer;
        batch = batch < BATCH_MAX ? 2 * batch : batch;
        ipc_ask((struct message){.kind = MESSAGE_IDS, .first = batch}, NULL, &answer);
        left = (struct id_block){answer.id, answer.id + batch};
    }
    phl_id first = left.next;
    left.next += BLOCK_IDS;
    pthread_mutex_unlock(&mutex);
    return first;
}

static void release_heap(struct trimmer *trimmer, bool all)
{
    (void)trimmer;
    if (all)
        malloc_trim(0);
}

bool services_init(void)
{
    static struct executor no_executor; /* it has no jobs for io_let_run() to release */
    this_host.services = (struct services){
        .start_timer = start_timer,
        .new_timer = new_timer,
        .place = place,
        .unplace = unplace,
        .count_workers = count_workers,
        .late_error = late_error,
        .is_host = true,
    };
    this_host.io = (struct io){.loop = event_loop_new(NULL), .executor = &no_executor};
    ids_come_from(claim_ids);
    user_init(&this_host.user, this_host.memory->uid, &this_host.storage, &this_host.services);
    return this_host.io.loop && trimmer_init(&this_host.trimmer, this_host.io.loop, release_heap);
}
