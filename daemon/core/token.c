#include "daemon/core/token.h"

#include "daemon/core/slab.h"

#include <phalanstery/inspect.h>

#include <string.h>

void *token_alloc(size_t size, const struct outcome_type *type, struct provenance from)
{
    unsigned grains = (unsigned)((size + SLAB_GRAIN - 1) / SLAB_GRAIN);
    struct token *token = slab_alloc(grains);
    if (!token)
        return NULL;
    memset((char *)token + sizeof token->outcome.refs, 0, size - sizeof token->outcome.refs);
    token->outcome.id = from.id;
    slab_note_id(token, from.id);
    token->outcome.type = type;
    token->outcome.kernel = from.kernel ? from.kernel : "";
    token->outcome.uid = from.uid;
    token->parent_id = from.parent;
    token->owner = from.owner;
    token->pid = from.pid;
    token->grains = grains;
    return token;
}

struct outcome *token_launch(struct token *token)
{
    atomic_store_explicit(&token->outcome.refs, 1, memory_order_release);
    return &token->outcome;
}

void token_free(struct outcome *outcome)
{
    slab_free(outcome, token_of(outcome)->grains);
}

static struct outcome *token_new(const struct outcome_type *type, struct provenance from)
{
    struct token *token = token_alloc(sizeof *token, type, from);
    return token ? token_launch(token) : NULL;
}

struct outcome *token_new_external(struct provenance from)
{
    static const struct outcome_type type = {PHL_KIND_EXTERNAL, "external outcome",
                                             .free = token_free};
    return token_new(&type, from);
}

struct outcome *token_new_promise(struct provenance from)
{
    static const struct outcome_type type = {PHL_KIND_PROMISE, "promise", .free = token_free};
    return token_new(&type, from);
}
