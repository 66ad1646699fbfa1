/*
 * What a host has been given for the jobs that it makes: blocks of the store, shares of its user's
 * limits, and places on executors. It all comes back when the host dies. Under the host's mutex.
 */
#pragma once

#include "daemon/host/protocol/protocol.h"

#include <glib.h>

struct host;

enum {
    ID_RANGES = 256
};

struct resources {
    struct id_block id_ranges[ID_RANGES]; /* a ring of the last that it has been given */
    uint8_t next_id_range;
    GHashTable *blocks;   /* sizes by offset */
    unsigned allocations; /* that have no answer yet */
    uint64_t jobs;
    struct charge memory;
    uint32_t places[SCHEDULERS];
    bool has_node[UINT8_MAX + 1]; /* it has been sent a value that is bound there */
};

void resources_init(struct resources *resources, struct budget *budget);
void resources_end(struct host *host);

void resources_tell_limits(struct host *host);

/* Whether it has been given that id for a child. */
bool resources_has_id(const struct host *host, phl_id id);

/* The first returns the block's size, or 0 if the host has none there. */
size_t resources_take_block(struct host *host, uint64_t offset);
void resources_give_block(struct host *host, const char *block, size_t size);

/* Serves a message that is about no job and asks for no block. False if it makes no sense. */
bool resources_serve(struct host *host, const struct message *message,
                     const union message_bytes *bytes, struct answer *answer);

/* Contents pass between the host and a plain value that its job writes. False if they cannot. */
bool resources_detach(struct host *host, struct value *value);
bool resources_attach(struct host *host, struct value *value, uint64_t offset, uint64_t size);
