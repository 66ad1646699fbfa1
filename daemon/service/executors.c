#include "daemon/service/executors.h"

#include "daemon/workers/executors.h"

static struct error *create_some(const GPtrArray *executors, struct worker_threads *worker_threads,
                                 bool with_node)
{
    for (size_t i = 0; i < executors->len; i++) {
        const struct executor_config *executor = executors->pdata[i];
        if ((executor->plan.node_plus_one != 0) != with_node)
            continue;
        struct error *error =
            worker_threads_create_executor(worker_threads, executor->name, &executor->plan);
        if (error)
            return error_prefix(error,
                                "%s: the executor \"%s\" cannot be made: ", executor->location,
                                executor->name);
    }
    return NULL;
}

/* Those without a NUMA node come last, or they might take the cores that another needs. */
struct error *executors_create(const struct config *config, struct worker_threads *worker_threads)
{
    struct error *error = create_some(config->executors, worker_threads, true);
    return error ? error : create_some(config->executors, worker_threads, false);
}

struct error *executors_check(const struct config *config)
{
    if (config->executors->len == 0)
        return NULL;
    struct worker_threads worker_threads;
    struct error *error = worker_threads_init(&worker_threads, &config->server.plan, 1, NULL, NULL);
    error = error ? error_prefix(error, "cannot start the workers: ")
                  : executors_create(config, &worker_threads);
    worker_threads_stop(&worker_threads);
    worker_threads_deinit(&worker_threads);
    return error;
}

static gboolean are_alike(const void *left, const void *right)
{
    const struct executor_config *a = left;
    const struct executor_config *b = right;
    return strcmp(a->name, b->name) == 0 && a->plan.workers == b->plan.workers &&
           a->plan.debug == b->plan.debug && a->plan.seed == b->plan.seed &&
           a->plan.node_plus_one == b->plan.node_plus_one;
}

bool executors_differ(const struct config *old, const struct config *next)
{
    bool differ = old->executors->len != next->executors->len;
    for (size_t i = 0; !differ && i < next->executors->len; i++)
        differ = !g_ptr_array_find_with_equal_func(old->executors, next->executors->pdata[i],
                                                   are_alike, NULL);
    return differ;
}
