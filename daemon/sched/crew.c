#include "daemon/sched/crew.h"

#include "daemon/sched/blocking.h"
#include "daemon/sched/cpu_quota.h"
#include "daemon/sched/crash.h"
#include "daemon/sched/thread.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char name_characters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                      "0123456789_-";

__attribute__((format(printf, 2, 3))) static struct refusal refuse(int code, const char *format,
                                                                   ...)
{
    static _Thread_local char why[2 * PHL_NAME_MAX];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(why, sizeof why, format, values);
    va_end(values);
    return REFUSED(code, why);
}

/* Threads */

static void *serve(void *context)
{
    struct crew *crew = context;
    const struct seat *seat = &crew->seats[crew->started];
    char name[16];
    struct crash_stack stack;
    crash_stack_use(&stack);
    (void)snprintf(name, sizeof name, "worker %u", seat->index % 100000);
    pthread_setname_np(pthread_self(), name);
    worker_enter(seat->index);
    sem_post(&crew->entered);
    for (struct executor *executor; (executor = atomic_load(&seat->executor));)
        executor->work(executor, seat);
    worker_leave();
    crash_stack_drop(&stack);
    return NULL;
}

static void assign(struct seat *seat, struct executor *executor)
{
    struct executor *before = atomic_exchange(&seat->executor, executor);
    if (before && before->recall)
        before->recall(before, seat);
}

static int make_seats(struct crew *crew, unsigned count, bool pinned)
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
    for (unsigned i = 0; i < count; i++) {
        struct processor processor = topology->processors[i % topology->processor_count];
        crew->seats[i] = (struct seat){NULL, i, pinned ? processor.cpu : CPU_ANY, processor.node};
    }
    return 0;
}

/* Gives a vacant post its name and executor. False without memory. */
static bool fill(struct crew *crew, struct post *post, const char *name,
                 const struct executor_plan *plan, struct feed *feed)
{
    if (plan->debug && post->debug)
        debug_executor_reseed(post->debug, plan->seed);
    else if (plan->debug)
        post->debug = debug_executor_new(plan->seed, feed);
    else if (!post->pool)
        post->pool = pool_new(crew->seats, crew->seat_count, crew->topology.node_count, feed);
    post->executor = plan->debug ? post->debug : post->pool;
    if (!post->executor)
        return false;
    (void)snprintf(post->name, sizeof post->name, "%s", name);
    schedulers[post - crew->posts] = &post->executor->scheduler;
    return true;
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
    post->pool = stand_in;
    schedulers[SCHEDULER_BLOCKING] = blocking_new(crew->seat_count, blocking_threads);
    if (!schedulers[SCHEDULER_BLOCKING] || !fill(crew, post, "default", plan, feed))
        return -ENOMEM;
    post->workers = crew->seat_count;
    for (unsigned i = 0; i < crew->seat_count; i++)
        assign(&crew->seats[i], post->executor);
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
    blocking_free(schedulers[SCHEDULER_BLOCKING]);
    schedulers[SCHEDULER_BLOCKING] = NULL;
    pthread_mutex_lock(&crew->mutex);
    for (unsigned i = 0; i < crew->seat_count; i++)
        assign(&crew->seats[i], NULL);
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

/* Named executors */

static struct post *find(struct crew *crew, const char *name, size_t size)
{
    for (struct post *post = crew->posts; post < crew->posts + SCHEDULERS; post++)
        if (post->executor && !post->leaving && strlen(post->name) == size &&
            memcmp(post->name, name, size) == 0)
            return post;
    return NULL;
}

static struct refusal no_such_executor(const char *name, size_t size)
{
    return refuse(ENOENT, "there is no executor named \"%.*s\"",
                  (int)(size < PHL_NAME_MAX ? size : PHL_NAME_MAX), name);
}

static struct refusal no_such_node(uint32_t node_plus_one)
{
    return refuse(ENODEV, "there is no NUMA node %u", node_plus_one - 1);
}

const struct post *crew_post_of(const struct crew *crew, const struct seat *seat)
{
    const struct post *post = crew->posts;
    while (post->executor != atomic_load(&seat->executor))
        post++;
    return post;
}

/* `node` is an index, or -1 for any. */
static bool is_available(const struct crew *crew, const struct seat *seat, int node)
{
    return atomic_load(&seat->executor) == crew->posts[SCHEDULER_DEFAULT].executor &&
           (node < 0 || seat->node == (unsigned)node);
}

static struct refusal check_room(const struct crew *crew, unsigned wanted, int node)
{
    unsigned spare = crew->posts[SCHEDULER_DEFAULT].workers - 1;
    unsigned available = 0;
    for (unsigned i = 0; i < crew->seat_count; i++)
        available += is_available(crew, &crew->seats[i], node);
    if (wanted <= available && wanted <= spare)
        return ACCEPTED;
    return refuse(ENOSPC, "it needs %u %s, and \"default\", which keeps one, can spare %u%s",
                  wanted, wanted == 1 ? "core" : "cores", available < spare ? available : spare,
                  node < 0 ? "" : " on that node");
}

static struct refusal check_plan(const char *name, const struct executor_plan *plan)
{
    size_t size = strlen(name);
    if (size == 0 || size > EXECUTOR_NAME_MAX || name[strspn(name, name_characters)] ||
        strcmp(name, "blocking") == 0)
        return refuse(
            EINVAL,
            "an executor needs a name of up to %d letters, digits, '_' and '-' other than "
            "\"blocking\"",
            EXECUTOR_NAME_MAX);
    if (plan->workers == 0)
        return REFUSED(EINVAL, "an executor needs at least one worker");
    if (plan->debug && plan->workers > 1)
        return REFUSED(EINVAL, "the debug scheduler has exactly one worker");
    return ACCEPTED;
}

/* It takes the last seats, which lie together and are the least likely to be whole cores. */
static struct refusal create(struct crew *crew, const char *name, const struct executor_plan *plan,
                             int node)
{
    if (find(crew, name, strlen(name)))
        return refuse(EEXIST, "an executor named \"%s\" exists", name);
    struct refusal refusal = check_room(crew, plan->workers, node);
    if (refusal.code)
        return refusal;
    struct post *post = &crew->posts[SCHEDULER_FIRST_NAMED];
    while (post < crew->posts + SCHEDULERS && post->executor)
        post++;
    if (post == crew->posts + SCHEDULERS)
        return refuse(ENOSPC, "there are %d named executors, which is the limit",
                      SCHEDULERS - SCHEDULER_FIRST_NAMED);
    if (!fill(crew, post, name, plan, NULL))
        return REFUSED_FOR_MEMORY;
    for (unsigned i = crew->seat_count; post->workers < plan->workers;) {
        if (is_available(crew, &crew->seats[--i], node)) {
            assign(&crew->seats[i], post->executor);
            post->workers++;
        }
    }
    crew->posts[SCHEDULER_DEFAULT].workers -= plan->workers;
    return ACCEPTED;
}

struct refusal crew_create(struct crew *crew, const char *name, const struct executor_plan *plan)
{
    int node =
        plan->node_plus_one ? topology_find_node(&crew->topology, plan->node_plus_one - 1) : -1;
    if (plan->node_plus_one && node < 0)
        return no_such_node(plan->node_plus_one);
    struct refusal refusal = check_plan(name, plan);
    if (refusal.code)
        return refusal;
    pthread_mutex_lock(&crew->mutex);
    refusal = create(crew, name, plan, node);
    pthread_mutex_unlock(&crew->mutex);
    return refusal;
}

static void vacate_if_due(struct crew *crew, struct post *post)
{
    struct post *heir = &crew->posts[SCHEDULER_DEFAULT];
    if (!post->leaving || post->jobs > 0)
        return;
    for (unsigned i = 0; i < crew->seat_count; i++)
        if (atomic_load(&crew->seats[i].executor) == post->executor)
            assign(&crew->seats[i], heir->executor);
    heir->workers += atomic_exchange(&post->workers, 0);
    post->executor = NULL;
    post->leaving = false;
}

struct refusal crew_destroy(struct crew *crew, const char *name)
{
    struct refusal refusal = ACCEPTED;
    pthread_mutex_lock(&crew->mutex);
    struct post *post = find(crew, name, strlen(name));
    if (!post) {
        refusal = no_such_executor(name, strlen(name));
    } else if (post == &crew->posts[SCHEDULER_DEFAULT]) {
        refusal = REFUSED(EINVAL, "the executor \"default\" always exists");
    } else {
        post->leaving = true;
        vacate_if_due(crew, post);
    }
    pthread_mutex_unlock(&crew->mutex);
    return refusal;
}

struct refusal crew_place(struct crew *crew, struct place *place, const char *name, size_t size,
                          uint32_t node_plus_one)
{
    int node = node_plus_one ? topology_find_node(&crew->topology, node_plus_one - 1) : -1;
    if (node_plus_one && node < 0)
        return no_such_node(node_plus_one);
    if (node_plus_one)
        place->node = (uint8_t)(node + 1);
    if (size == 0)
        return ACCEPTED;
    pthread_mutex_lock(&crew->mutex);
    struct post *post = find(crew, name, size);
    if (post) {
        place->executor = place->scheduler = (uint8_t)(post - crew->posts);
        place->counted = place->executor != SCHEDULER_DEFAULT;
        post->jobs += place->counted;
    }
    pthread_mutex_unlock(&crew->mutex);
    return post ? ACCEPTED : no_such_executor(name, size);
}

void crew_unplace(struct crew *crew, struct place place)
{
    pthread_mutex_lock(&crew->mutex);
    crew->posts[place.executor].jobs--;
    vacate_if_due(crew, &crew->posts[place.executor]);
    pthread_mutex_unlock(&crew->mutex);
}
