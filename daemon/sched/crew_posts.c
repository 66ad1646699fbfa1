/* The crew's executors: their names, their seats and the jobs that name them. */
#include "daemon/sched/crew.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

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

void seat_assign(struct seat *seat, struct executor *executor)
{
    struct executor *before = atomic_exchange(&seat->executor, executor);
    if (before && before->recall)
        before->recall(before, seat);
}

bool crew_fill(struct crew *crew, struct post *post, const char *name,
               const struct executor_plan *plan, struct feed *feed)
{
    if (plan->debug && post->debug)
        debug_executor_reseed(post->debug, plan->seed);
    else if (plan->debug)
        post->debug = debug_executor_new(plan->seed, feed);
    else if (!post->pool)
        post->pool = pool_new(crew->seats, crew->seat_count, crew->topology.node_count, feed);
    struct executor *executor = plan->debug ? post->debug : post->pool;
    if (!executor)
        return false;
    post->seed = plan->seed;
    post->generation++;
    post->executor = executor;
    (void)snprintf(post->name, sizeof post->name, "%s", name);
    schedulers[post - crew->posts] = &post->executor->scheduler;
    return true;
}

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
    while (post < crew->posts + SCHEDULER_FIRST_SPARE && post->executor)
        post++;
    if (post == crew->posts + SCHEDULER_FIRST_SPARE)
        return refuse(ENOSPC, "there are %d named executors, which is the limit",
                      SCHEDULER_FIRST_SPARE - SCHEDULER_FIRST_NAMED);
    if (!crew_fill(crew, post, name, plan, NULL))
        return REFUSED_FOR_MEMORY;
    for (unsigned i = crew->seat_count; post->workers < plan->workers;) {
        if (is_available(crew, &crew->seats[--i], node)) {
            seat_assign(&crew->seats[i], post->executor);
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

void crew_hand_over(struct crew *crew, struct executor *executor)
{
    struct executor *heir = crew->posts[SCHEDULER_DEFAULT].executor;
    for (unsigned i = 0; i < crew->seat_count; i++)
        if (atomic_load(&crew->seats[i].executor) == executor)
            return;
    for (struct task *task; executor != heir && (task = executor->take_leftover(executor));)
        heir->scheduler.ready(&heir->scheduler, task, READY_SHARED);
}

void crew_hand_over_all(struct crew *crew)
{
    pthread_mutex_lock(&crew->mutex);
    for (unsigned i = SCHEDULER_FIRST_NAMED; i < SCHEDULERS; i++)
        if (crew->posts[i].pool)
            crew_hand_over(crew, crew->posts[i].pool);
    pthread_mutex_unlock(&crew->mutex);
}

static void vacate_if_due(struct crew *crew, struct post *post)
{
    struct post *heir = &crew->posts[SCHEDULER_DEFAULT];
    if (!post->leaving || post->jobs > 0)
        return;
    for (unsigned i = 0; i < crew->seat_count; i++)
        if (atomic_load(&crew->seats[i].executor) == post->executor)
            seat_assign(&crew->seats[i], heir->executor);
    heir->workers += atomic_exchange(&post->workers, 0);
    post->generation++;
    crew_hand_over(crew, atomic_exchange(&post->executor, NULL));
    post->leaving = false;
    if (crew->grown)
        crew->grown->run(crew->grown);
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

const struct post *crew_post(const struct crew *crew, unsigned index, uint32_t generation)
{
    const struct post *post = &crew->posts[index];
    return post->executor && post->generation == generation ? post
                                                            : &crew->posts[SCHEDULER_DEFAULT];
}

void crew_submit(struct crew *crew, struct task *task, uint32_t generation,
                 enum readiness readiness)
{
    unsigned index = task->place.scheduler;
    if (index == SCHEDULER_DEFAULT || index == SCHEDULER_BLOCKING) {
        schedulers[index]->ready(schedulers[index], task, readiness);
        return;
    }
    pthread_mutex_lock(&crew->mutex);
    struct scheduler *scheduler = &crew_post(crew, index, generation)->executor->scheduler;
    scheduler->ready(scheduler, task, readiness);
    pthread_mutex_unlock(&crew->mutex);
}

void crew_unplace(struct crew *crew, struct place place)
{
    pthread_mutex_lock(&crew->mutex);
    crew->posts[place.executor].jobs--;
    vacate_if_due(crew, &crew->posts[place.executor]);
    pthread_mutex_unlock(&crew->mutex);
}
