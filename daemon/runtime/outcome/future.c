#include "daemon/runtime/outcome/future.h"

#include "daemon/runtime/slab/slab.h"

#include <phalanstery/inspect.h>

#include <string.h>

void *future_alloc(size_t size, const struct outcome_type *type, struct future_spec spec)
{
    unsigned cache_lines = (unsigned)((size + CACHE_LINE - 1) / CACHE_LINE);
    struct future *future = slab_alloc(cache_lines);
    if (!future)
        return NULL;
    memset((char *)future + sizeof future->outcome.refs, 0, size - sizeof future->outcome.refs);
    future->outcome.id = spec.id;
    slab_add_id(future, spec.id);
    future->outcome.type = type;
    future->outcome.kernel = spec.kernel ? spec.kernel : "";
    future->outcome.uid = spec.uid;
    future->parent_id = spec.parent;
    future->owner = spec.owner;
    future->pid = spec.pid;
    future->cache_lines = cache_lines;
    return future;
}

struct outcome *future_launch(struct future *future)
{
    atomic_store_explicit(&future->outcome.refs, 1, memory_order_release);
    return &future->outcome;
}

void future_free(struct outcome *outcome)
{
    slab_free(outcome, future_of(outcome)->cache_lines);
}

static struct outcome *future_new(const struct outcome_type *type, struct future_spec spec)
{
    struct future *future = future_alloc(sizeof *future, type, spec);
    return future ? future_launch(future) : NULL;
}

struct outcome *future_new_external(struct future_spec spec)
{
    static const struct outcome_type type = {PHL_KIND_EXTERNAL, "external outcome",
                                             .free = future_free};
    return future_new(&type, spec);
}

struct outcome *future_new_promise(struct future_spec spec)
{
    static const struct outcome_type type = {PHL_KIND_PROMISE, "promise", .free = future_free};
    return future_new(&type, spec);
}
