#include "daemon/runtime/outcome/future.h"

#include "daemon/base/slab.h"

#include <phalanstery/inspect.h>

#include <string.h>

void *future_alloc(size_t size, const struct outcome_type *type, struct provenance from)
{
    unsigned cache_lines = (unsigned)((size + CACHE_LINE - 1) / CACHE_LINE);
    struct future *future = slab_alloc(cache_lines);
    if (!future)
        return NULL;
    memset((char *)future + sizeof future->outcome.refs, 0, size - sizeof future->outcome.refs);
    future->outcome.id = from.id;
    slab_note_id(future, from.id);
    future->outcome.type = type;
    future->outcome.kernel = from.kernel ? from.kernel : "";
    future->outcome.uid = from.uid;
    future->parent_id = from.parent;
    future->owner = from.owner;
    future->pid = from.pid;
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

static struct outcome *future_new(const struct outcome_type *type, struct provenance from)
{
    struct future *future = future_alloc(sizeof *future, type, from);
    return future ? future_launch(future) : NULL;
}

struct outcome *future_new_external(struct provenance from)
{
    static const struct outcome_type type = {PHL_KIND_EXTERNAL, "external outcome",
                                             .free = future_free};
    return future_new(&type, from);
}

struct outcome *future_new_promise(struct provenance from)
{
    static const struct outcome_type type = {PHL_KIND_PROMISE, "promise", .free = future_free};
    return future_new(&type, from);
}
