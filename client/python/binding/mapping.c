#include "client/python/binding/mapping.h"

#include "proto/shared_map.h"

enum {
    SET_BITS = 8,
    WAYS = 8,
};

static struct mapping cache[WAYS << SET_BITS];

/* The entry that has the same pages, or else a free one, or else one to evict. */
static struct mapping *cache_entry(const struct mapping *mapping)
{
    static unsigned evictions;
    uint64_t key = (uintptr_t)mapping->source + mapping->size / 2;
    struct mapping *set = &cache[WAYS * (key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SET_BITS))];
    struct mapping *free_entry = NULL;
    for (struct mapping *entry = set; entry < set + WAYS; entry++) {
        if (!entry->room)
            free_entry = entry;
        else if (entry->source == mapping->source && entry->size == mapping->size)
            return entry;
    }
    return free_entry ? free_entry : &set[evictions++ % WAYS];
}

/* A large mapping keeps its offset in a huge page, or Linux could not map the store's as such. */
static bool duplicate(struct mapping *mapping)
{
    size_t slack = mapping->size >= HUGE_PAGE ? HUGE_PAGE : 0;
    mapping->room_size = mapping->size + slack;
    if (!(mapping->room = sparse_map(NULL, mapping->room_size, PROT_NONE, -1)))
        return false;
    size_t shift = slack ? ((uintptr_t)mapping->source - (uintptr_t)mapping->room) % HUGE_PAGE : 0;
    mapping->base = mremap((void *)mapping->source, 0, mapping->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                           mapping->room + shift);
    if (mapping->base == MAP_FAILED)
        mapping->room = sparse_map_undo(mapping->room, mapping->room_size);
    else
        mapping_set_inherited(mapping, false);
    return mapping->room;
}

char *mapping_init(struct mapping *mapping, const char *data, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t before = (uintptr_t)data % page;
    *mapping =
        (struct mapping){.source = data - before, .size = (before + size + page - 1) / page * page};
    struct mapping *cached = cache_entry(mapping);
    if (cached->room && cached->source == mapping->source && cached->size == mapping->size) {
        *mapping = *cached;
        cached->room = NULL;
    } else if (!duplicate(mapping)) {
        return NULL;
    }
    return mapping->base + before;
}

void mapping_recycle(struct mapping *mapping)
{
    if (!mapping->room)
        return;
    struct mapping *entry = cache_entry(mapping);
    mapping_deinit(entry);
    *entry = *mapping;
    mapping->room = NULL;
}

void mapping_deinit(struct mapping *mapping)
{
    if (mapping->room)
        munmap(mapping->room, mapping->room_size);
    mapping->room = NULL;
}

char *mapping_new_copy(const struct mapping *mapping)
{
    return sparse_map(NULL, mapping->size, PROT_READ | PROT_WRITE, -1);
}

void mapping_free_copy(const struct mapping *mapping, char *copy)
{
    if (copy)
        munmap(copy, mapping->size);
}

void mapping_replace(const struct mapping *mapping, char *copy)
{
    if (copy && mremap(copy, mapping->size, mapping->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                       mapping->base) != MAP_FAILED)
        return;
    mapping_free_copy(mapping, copy);
    mprotect(mapping->base, mapping->size, PROT_NONE);
}

void mapping_set_inherited(const struct mapping *mapping, bool is_inherited)
{
    madvise(mapping->base, mapping->size, is_inherited ? MADV_DOFORK : MADV_DONTFORK);
}

void mappings_flush(bool is_in_child)
{
    for (size_t i = 0; i < sizeof cache / sizeof *cache; i++) {
        if (is_in_child)
            cache[i].room = NULL; /* something else may have those addresses by now */
        mapping_deinit(&cache[i]);
    }
}
