#include "daemon/remote/resources/resources.h"

#include "daemon/base/id.h"
#include "daemon/base/invariant.h"
#include "daemon/remote/resources/loan.h"
#include "daemon/workers/executors.h"

enum {
    IDS_MAX = 1 << 20,
};

static void *key_of(uint64_t number)
{
    return GSIZE_TO_POINTER(number);
}

void resources_init(struct resources *resources, struct budget *budget)
{
    charge_init(&resources->memory, &budget->meter, 0);
    resources->blocks = g_hash_table_new(NULL, NULL);
    resources->has_node[0] = true;
}

void resources_tell_limits(struct host *host)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (atomic_load_explicit(&host->memory->limits[limit], memory_order_relaxed) !=
            limit_of(limit))
            atomic_store_explicit(&host->memory->limits[limit], limit_of(limit),
                                  memory_order_relaxed);
}

/* Blocks */

size_t resources_take_block(struct host *host, uint64_t offset)
{
    void *size = NULL;
    g_hash_table_steal_extended(host->resources.blocks, key_of(offset), NULL, &size);
    return GPOINTER_TO_SIZE(size);
}

void resources_give_block(struct host *host, const char *block, size_t size)
{
    g_hash_table_insert(host->resources.blocks,
                        key_of((uint64_t)(block - host->user->storage->base)), key_of(size));
}

static bool free_blocks(struct host *host, const uint64_t *offsets, size_t count)
{
    struct storage *storage = host->user->storage;
    for (size_t i = 0; i < count; i++) {
        size_t size = resources_take_block(host, offsets[i]);
        if (size == 0)
            return false;
        storage->free(storage, storage->base + offsets[i], size);
    }
    return true;
}

bool resources_detach(struct host *host, struct value *value)
{
    if (!value->data)
        return false;
    if (value->size > 0)
        resources_give_block(host, value->data, value->size);
    value->data = NULL;
    value->size = 0;
    return true;
}

bool resources_attach(struct host *host, struct value *value, uint64_t offset, uint64_t size)
{
    struct storage *storage = value->storage;
    if (value->data && offset != (uint64_t)(value->data - storage->base))
        return false;
    size_t held =
        value->data ? value->size
                    : GPOINTER_TO_SIZE(g_hash_table_lookup(host->resources.blocks, key_of(offset)));
    if (size > 0 ? held == 0 || !storage->fits(storage, held, size) : value->data != NULL)
        return false;
    if (size > 0 && !value->data)
        resources_take_block(host, offset);
    value->data = storage->base + (size > 0 ? offset : 0);
    value->size = size;
    return true;
}

/* Limits */

/* Sets how much of that limit the host uses. Returns whether the user is within the limit. */
static bool charge(struct host *host, enum limit limit, uint64_t amount)
{
    struct user *user = host->user;
    uint64_t most = limit_of(limit);
    /* More than this is refused anyway, and must not end the user's sessions as an overrun. */
    amount = amount <= most ? amount : most + 1;
    if (limit == USER_JOBS) {
        uint64_t more = amount - host->resources.jobs;
        host->resources.jobs = amount;
        return atomic_fetch_add(&user->quota.taken, more) + more <= most;
    }
    struct budget *budget = user_budget(user);
    charge_set(&host->resources.memory, amount);
    if (budget_used(budget) > most)
        credit_source_revoke(budget->credit_source);
    return !budget_is_overdrawn(budget);
}

/* Executors */

static void place_child(struct host *host, const struct message *message, const char *name,
                        struct answer *answer)
{
    struct placement placement = {0};
    struct error *error = worker_threads_place(host->remote->worker_threads, &placement, name,
                                               message->size, (uint32_t)message->first);
    if (error) {
        g_strlcpy(answer->bytes.text, error->message, sizeof answer->bytes.text);
    } else {
        host->resources.placements[placement.executor] += placement.counted;
        loans_tell_executor(host, placement.executor);
    }
    answer->placement = placement;
    answer->number = error_into_code(error);
}

static bool unplace(struct host *host, unsigned executor)
{
    if (executor >= SCHEDULERS || host->resources.placements[executor] == 0)
        return false;
    host->resources.placements[executor]--;
    worker_threads_unplace(host->remote->worker_threads,
                           (struct placement){.executor = (uint8_t)executor});
    return true;
}

static phl_id give_ids(struct resources *resources, uint64_t count)
{
    phl_id first = ids_claim(count);
    resources->id_ranges[resources->next_id_range++ % ID_RANGES] =
        (struct id_block){first, first + count};
    return first;
}

bool resources_has_id(const struct host *host, phl_id id)
{
    for (size_t i = 0; i < ID_RANGES; i++)
        if (id >= host->resources.id_ranges[i].next && id < host->resources.id_ranges[i].end)
            return true;
    return false;
}

bool resources_serve(struct host *host, const struct message *message,
                     const union message_bytes *bytes, struct answer *answer)
{
    if (message->kind == MESSAGE_FREE)
        return message->size <= sizeof bytes->offsets &&
               free_blocks(host, bytes->offsets, message->size / sizeof(uint64_t));
    if (message->kind == MESSAGE_UNPLACE)
        return unplace(host, message->index);

    if (message->kind == MESSAGE_PLACE)
        place_child(host, message, bytes->text, answer);
    else if (message->kind == MESSAGE_CHARGE &&
             (message->index == USER_JOBS || message->index == USER_MEMORY))
        answer->number = charge(host, message->index, message->first);
    else if (message->kind == MESSAGE_IDS && message->first <= IDS_MAX)
        answer->id = give_ids(&host->resources, message->first);
    else if (message->kind == MESSAGE_WORKERS && message->index < SCHEDULERS)
        answer->number =
            host->remote->worker_threads->executor_slots[scheduler_lender(message->index)].workers;
    else
        return false;
    return true;
}

void resources_end(struct host *host)
{
    assert(host_is_dead(host));
    struct storage *storage = host->user->storage;
    GHashTableIter blocks;
    void *offset;
    void *size;
    g_hash_table_iter_init(&blocks, host->resources.blocks);
    while (g_hash_table_iter_next(&blocks, &offset, &size))
        storage->free(storage, storage->base + GPOINTER_TO_SIZE(offset), GPOINTER_TO_SIZE(size));
    g_clear_pointer(&host->resources.blocks, g_hash_table_unref);
    charge(host, USER_JOBS, 0);
    charge_release(&host->resources.memory);
    for (unsigned i = 0; i < SCHEDULERS; i++)
        while (unplace(host, i))
            continue;
}
