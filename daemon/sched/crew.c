/* The crew's threads, from start to stop. */
#include "daemon/sched/crew.h"

#include "daemon/sched/blocking.h"
#include "daemon/sched/cpu_quota.h"
#include "daemon/sched/crash.h"
#include "daemon/sched/thread.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* This thread's seat, and the executor that it works in. The seat may be another's already. */
static _Thread_local const struct seat *own_seat;
static _Thread_local struct executor *own_executor;

enum need crew_needs_thread(bool is_occupied)
{
    if (own_executor && own_executor->needs_thread)
        return own_executor->needs_thread(own_executor, is_occupied);
    return own_executor && atomic_load(&own_seat->executor) != own_executor ? NEED_SOON : NEED_NONE;
}

void crew_charge(int64_t nanoseconds)
{
    if (own_executor && own_executor->charge)
        own_executor->charge(own_executor, nanoseconds);
}

int crew_own_cpu(const struct crew *crew)
{
    if (!own_executor)
        return CPU_ANY;
    return crew->keeps_to_nodes ? sched_getcpu() : own_seat->cpu;
}

bool crew_serves_default(const struct crew *crew)
{
    return own_executor == crew->posts[SCHEDULER_DEFAULT].executor;
}

void crew_set_interrupt(struct work *interrupt)
{
    if (own_executor && own_executor->set_interrupt)
        own_executor->set_interrupt(own_executor, interrupt);
}

static void keep_to_node(const struct topology *topology, unsigned node, struct cpu_mask *cpus)
{
    CPU_ZERO_S(sizeof *cpus, cpus->sets);
    for (unsigned i = 0; i < topology->processor_count; i++)
        if (topology->processors[i].node == node)
            CPU_SET_S((size_t)topology->processors[i].cpu, sizeof *cpus, cpus->sets);
    thread_set_cpus(cpus);
    thread_pin();
}

static void *serve(void *context)
{
    struct crew *crew = context;
    const struct seat *seat = own_seat = &crew->seats[crew->started];
    char name[16];
    struct crash_stack stack;
    struct cpu_mask cpus;
    crash_stack_use(&stack);
    if (crew->keeps_to_nodes)
        keep_to_node(&crew->topology, seat->node, &cpus);
    (void)snprintf(name, sizeof name, "worker %u", seat->index % 100000);
    pthread_setname_np(pthread_self(), name);
    worker_enter(seat->index);
    sem_post(&crew->entered);
    while ((own_executor = atomic_load(&seat->executor))) {
        own_executor->work(own_executor, seat);
        pthread_mutex_lock(&crew->mutex);
        crew_hand_over(crew, own_executor);
        pthread_mutex_unlock(&crew->mutex);
    }
    worker_leave();
    crash_stack_drop(&stack);
    return NULL;
}

/* With processors to spare, Linux knows better than the daemon which of them are free. */
static int make_seats(struct crew *crew, unsigned count, bool may_pin)
{
    const struct topology *topology = &crew->topology;
    if (count == 0) {
        unsigned quota = cpu_quota("/proc/self");
        count = quota > 0 && quota < topology->processor_count ? quota : topology->processor_count;
    }
    crew->seats = calloc(count, sizeof *crew->seats);
    crew->threads = calloc(count, sizeof *crew->threads);
    if (!crew->seats || !crew->threads)
        return -ENOMEM;
    crew->seat_count = count;
    bool pinned = may_pin && count >= topology->processor_count;
    for (unsigned i = 0; i < count; i++) {
        struct processor processor = topology->processors[i % topology->processor_count];
        crew->seats[i] =
            (struct seat){NULL, i, pinned ? processor.cpu : CPU_ANY, processor.node, NULL, 0};
        crew->keeps_to_nodes |=
            !pinned && processor.cpu != CPU_ANY && processor.node != crew->seats[0].node;
    }
    return 0;
}

int crew_init(struct crew *crew, const struct executor_plan *plan, unsigned blocking_threads,
              struct feed *feed, struct executor *stand_in)
{
    *crew = (struct crew){.blocking_threads = blocking_threads, .mutex = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&crew->entered, 0, 0);
    struct post *post = &crew->posts[SCHEDULER_DEFAULT];
    int error = topology_init(&crew->topology);
    if (!error)
        error = make_seats(crew, plan->debug || stand_in ? 1 : plan->workers, !plan->debug);
    if (error)
        return error;
    own_seat = crew->seats;
    post->pool = own_executor = stand_in;
    schedulers[SCHEDULER_BLOCKING] = crew->blocking =
        blocking_new(crew->seat_count, blocking_threads);
    if (!crew->blocking || !crew_fill(crew, post, "default", plan, feed))
        return -ENOMEM;
    post->workers = crew->seat_count;
    for (unsigned i = 0; i < crew->seat_count; i++)
        seat_assign(&crew->seats[i], post->executor);
    for (; !stand_in && crew->started < crew->seat_count; crew->started++) {
        error = thread_start_on(crew->seats[crew->started].cpu, serve, crew,
                                &crew->threads[crew->started]);
        if (error)
            return error;
        TEMP_FAILURE_RETRY(sem_wait(&crew->entered));
    }
    return 0;
}

void crew_stop(struct crew *crew)
{
    blocking_free(crew->blocking);
    schedulers[SCHEDULER_BLOCKING] = crew->blocking = NULL;
    pthread_mutex_lock(&crew->mutex);
    for (unsigned i = 0; i < crew->seat_count; i++)
        seat_assign(&crew->seats[i], NULL);
    pthread_mutex_unlock(&crew->mutex);
    for (; crew->started > 0; crew->started--)
        pthread_join(crew->threads[crew->started - 1], NULL);
}

void crew_deinit(struct crew *crew)
{
    for (struct post *post = crew->posts; post < crew->posts + SCHEDULERS; post++) {
        if (post->pool)
            post->pool->free(post->pool);
        if (post->debug)
            post->debug->free(post->debug);
    }
    free(crew->seats);
    free(crew->threads);
    topology_deinit(&crew->topology);
}
