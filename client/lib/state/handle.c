#include "client/lib/state/handle.h"

#include "client/lib/base/mapping.h"

#include <sys/mman.h>

static const char *const kind_names[] = {
    [KIND_KERNEL] = "kernel", [KIND_VALUE] = "value", [KIND_OUTCOME] = "outcome",
    [KIND_BUFFER] = "buffer", [KIND_FILE] = "file",
};

/*
 * Doubles the accessible part of the tables. The rest stays PROT_NONE, or mlockall() would make it
 * resident.
 */
static int open_more(struct handle_table *table)
{
    enum {
        FIRST_SLOTS = 1024
    };
    uint32_t open = table->open ? 2 * table->open : FIRST_SLOTS;
    open = open < table->capacity ? open : table->capacity;
    int error = mapping_open(table->entries, table->entries + open, "the table of handles");
    if (error == 0)
        error = mapping_open(table->mapping, table->outcomes + open, "the session");
    if (error == 0)
        table->open = open;
    return error;
}

int handle_table_init(struct handle_table *table, uint32_t capacity, void *mapping,
                      struct outcome_slot *outcomes)
{
    void *entries;
    int error = mapping_new(-1, capacity * sizeof(struct handle), PROT_NONE, "the table of handles",
                            &entries);
    if (error < 0)
        return error;
    table->entries = entries;
    table->capacity = capacity;
    table->mapping = mapping;
    table->outcomes = outcomes;
    table->first_free = NO_SLOT;
    return open_more(table);
}

void handle_table_deinit(struct handle_table *table)
{
    mapping_free(table->entries, table->capacity * sizeof(struct handle));
}

uint32_t handle_table_next_generation(const struct handle_table *table)
{
    uint32_t furthest = 0;
    for (uint32_t slot = 0; slot < table->used; slot++) {
        uint32_t generation = handle_generation(table->entries[slot].bits);
        uint32_t distance = (generation - table->first_generation) & HANDLE_GENERATION_MASK;
        if (distance > furthest)
            furthest = distance;
    }
    return (table->first_generation + furthest + 1) & HANDLE_GENERATION_MASK;
}

int handle_table_grow(struct handle_table *table)
{
    if (table->used == table->capacity)
        return FAIL(-E2BIG, "the connection is at the limit \"handles\" of %u: free some",
                    table->capacity);
    int error = table->used == table->open ? open_more(table) : 0;
    if (error < 0)
        return error;
    uint32_t slot = table->used++;
    table->entries[slot].bits = handle_bits(table->registry_index, table->first_generation, slot);
    table->entries[slot].next_free = table->first_free;
    table->first_free = slot;
    return 0;
}

void handle_set_stale_error(const struct handle_table *table, uint64_t bits, enum handle_kind kind)
{
    const char *name = kind_names[kind];
    if (!bits)
        error_set("the %s handle is all zeros, which is no handle", name);
    else if (!table)
        error_set("the %s handle is stale: it belongs to no open connection", name);
    else if (bits >> HANDLE_CONNECTION_SHIFT != table->registry_index)
        error_set("the %s handle is stale here: it belongs to another connection", name);
    else if (handle_in_table(table, bits) && handle_at(table, bits)->kind != KIND_NONE)
        error_set("the %s handle is stale: its bits are those of a handle of the kind \"%s\"", name,
                  kind_names[handle_at(table, bits)->kind]);
    else
        error_set("the %s handle is stale: it was freed, or its connection was closed", name);
}
