#include "daemon/remote/resources/allocation.h"

#include "daemon/remote/resources/resources.h"

#include <stdlib.h>

enum {
    LOOP_BYTES = 64 << 10,  /* the event loop's bound; many may ask it in one turn */
    LONG_BYTES = 256 << 10, /* so many are allocated without the host's mutex */
};

/* One request. Its blocks are in none of the host's accounts until it is answered. */
struct allocation {
    struct workqueue_item item;
    struct host *host;
    struct message message;
    size_t size; /* of each block */
    size_t count;
    char *blocks[BLOCKS_MAX];
    bool is_resized_in_place;
};

static void allocate(struct allocation *allocation)
{
    const struct message *message = &allocation->message;
    struct storage *storage = allocation->host->user->storage;
    if (message->kind == MESSAGE_RESIZE_IN_PLACE) {
        allocation->is_resized_in_place = storage->resize_in_place(
            storage, allocation->blocks[0], allocation->size, message->second);
        if (allocation->is_resized_in_place)
            allocation->size = message->second;
        return;
    }
    while (allocation->count < message->second &&
           (allocation->blocks[allocation->count] =
                storage->alloc(storage, allocation->size, message->index, NULL)))
        allocation->count++;
}

/* Gives the blocks to the host, or frees them if it has died. Call it under the mutex. */
static void answer(const struct allocation *allocation)
{
    struct host *host = allocation->host;
    struct storage *storage = host->user->storage;
    bool resizes = allocation->message.kind == MESSAGE_RESIZE_IN_PLACE;
    struct answer answer = {.number = resizes ? allocation->is_resized_in_place
                                              : (int64_t)allocation->count};
    for (size_t i = 0; i < allocation->count; i++) {
        answer.bytes.offsets[i] = (uint64_t)(allocation->blocks[i] - storage->base);
        if (host_is_dead(host))
            storage->free(storage, allocation->blocks[i], allocation->size);
        else
            resources_give_block(host, allocation->blocks[i], allocation->size);
    }
    host->resources.allocations--;
    host_answer(host, allocation->message.asker, &answer);
}

static void run(struct workqueue_item *item)
{
    struct allocation *allocation = container_of(item, struct allocation, item);
    if (!host_is_dead(allocation->host))
        allocate(allocation);
    host_lock(allocation->host);
    answer(allocation);
    host_unlock(allocation->host);
}

static void done(struct workqueue_item *item)
{
    struct allocation *allocation = container_of(item, struct allocation, item);
    host_unref(allocation->host);
    free(allocation);
}

/* Passes a large request to a bulk thread. Returns false if the caller must do the work. */
static bool hand_over(const struct allocation *planned, size_t bytes)
{
    struct host *host = planned->host;
    bool is_bulk = bytes >= (offloader ? LOOP_BYTES : BULK_BYTES);
    struct allocation *allocation = is_bulk ? malloc(sizeof *planned) : NULL;
    if (!allocation)
        return false;
    *allocation = *planned;
    allocation->item = (struct workqueue_item){.run = run, .done = done};
    host_ref(host);
    if (host->user->services->start_bulk(host->user, &allocation->item, bytes))
        return true;
    done(&allocation->item);
    return false;
}

/* Each of the next two returns the bytes of work, or SIZE_MAX if the message is invalid. */

static size_t plan_new(struct allocation *allocation)
{
    const struct message *message = &allocation->message;
    struct host *host = allocation->host;
    if (message->first == 0 || message->second > BLOCKS_MAX || message->index > UINT8_MAX ||
        !host->resources.has_node[message->index])
        return SIZE_MAX;
    allocation->size = message->first;
    return MIN(allocation->size, SIZE_MAX / 2 / BLOCKS_MAX) * message->second;
}

static size_t plan_resize_in_place(struct allocation *allocation)
{
    const struct message *message = &allocation->message;
    struct host *host = allocation->host;
    struct storage *storage = host->user->storage;
    size_t size = resources_take_block(host, message->first);
    if (size == 0)
        return SIZE_MAX;
    allocation->size = size;
    allocation->blocks[allocation->count++] = storage->base + message->first;
    if (storage->can_resize_in_place && storage->can_resize_in_place(size, message->second))
        return MAX(size, message->second) - MIN(size, message->second);
    resources_give_block(host, allocation->blocks[0], size);
    return SIZE_MAX;
}

bool allocation_serve(struct host *host, const struct message *message)
{
    /* Each thread asks one question at a time. */
    if (!message->asker || host->resources.allocations > host->thread_count)
        return false;
    struct allocation allocation = {.host = host, .message = *message};
    size_t bytes = message->kind == MESSAGE_RESIZE_IN_PLACE ? plan_resize_in_place(&allocation)
                                                            : plan_new(&allocation);
    if (bytes == SIZE_MAX)
        return false;
    host->resources.allocations++;
    if (hand_over(&allocation, bytes))
        return true;
    if (bytes >= LONG_BYTES)
        host_unlock(host);
    allocate(&allocation);
    if (bytes >= LONG_BYTES)
        host_lock(host);
    answer(&allocation);
    return true;
}
