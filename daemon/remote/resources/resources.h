/*
 * What a host has been given for the jobs that it makes: ids, blocks of the store, shares of its
 * user's limits, and placements on executors. All but the ids come back when the host dies. Call
 * these functions under the host's mutex.
 */
#pragma once

#include "daemon/remote/host/host.h"

void resources_init(struct resources *resources, struct budget *budget);

/* Takes everything back from a host that is dead. */
void resources_end(struct host *host);

/* Copies the current limits into the shared memory. */
void resources_tell_limits(struct host *host);

/* Whether the host has lately been given that id for a child. */
bool resources_has_id(const struct host *host, phl_id id);

/* Takes a block from the host. Returns its size, or 0 if the host has none at that offset. */
size_t resources_take_block(struct host *host, uint64_t offset);

void resources_give_block(struct host *host, const char *block, size_t size);

/* Serves a message that is about no job and asks for no block. Returns false if it is invalid. */
bool resources_serve(struct host *host, const struct message *message,
                     const union message_bytes *bytes, struct answer *answer);

/* Gives the contents of a plain value to the host. Returns false if the value has none. */
bool resources_detach(struct host *host, struct value *value);

/*
 * Gives a plain value a new size, in its own block or in one of the host's. Returns false if there
 * is no such block, or if the size does not fit it.
 */
bool resources_attach(struct host *host, struct value *value, uint64_t offset, uint64_t size);
