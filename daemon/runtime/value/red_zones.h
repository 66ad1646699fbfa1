/*
 * The red zones around a value's contents, which show an overrun:
 *
 *     | 56 unused bytes | header canary | the contents | trailer canary | slack |
 *                       8 bytes                         32 bytes
 *
 * An overrun breaks the trailer of its own value, and the header of each other value before it
 * reaches that one's bytes. So contents with a broken header are *damaged*, wherever they go.
 * Empty contents have no red zones.
 *
 * The sanitizers do not see the accesses to canaries. A host with ASan poisons them (poison.h), and
 * nothing orders an overrun with the check that finds it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RED_ZONE_BEFORE = 64,
    RED_ZONE_AFTER = 32,
};

#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

typedef uint64_t canary_word __attribute__((may_alias, aligned(1)));

struct red_zones {
    char *data;
    size_t size; /* 0 if there are none */
    uint64_t canary;
};

/*
 * The canary depends on the block's offset, so that copying too much from one value into another
 * breaks it. Its bytes lie between 0x80 and 0xbf, where small numbers and ASCII text have none.
 */
static inline struct red_zones red_zones_at(char *data, size_t size, uint64_t offset_in_store)
{
    uint64_t hash = __builtin_bswap64(offset_in_store * UINT64_C(0x9e3779b97f4a7c15));
    return (struct red_zones){data, size,
                              (hash & UINT64_C(0x3f3f3f3f3f3f3f3f)) | UINT64_C(0x8080808080808080)};
}

/* The functions below need contents that are not empty. */

UNSANITIZED static inline bool header_is_intact(struct red_zones zones)
{
    return ((const canary_word *)zones.data)[-1] == zones.canary;
}

UNSANITIZED static inline void header_set(struct red_zones zones, bool is_intact)
{
    ((canary_word *)zones.data)[-1] = is_intact ? zones.canary : 0;
}

/* Writes the header only if it is broken, so that other cores can keep it in their caches. */
static inline void header_repair(struct red_zones zones)
{
    if (!header_is_intact(zones))
        header_set(zones, true);
}

UNSANITIZED static inline bool trailer_is_intact(struct red_zones zones)
{
    const canary_word *words = (const canary_word *)(zones.data + zones.size);
    return !((words[0] ^ zones.canary) | (words[1] ^ zones.canary) | (words[2] ^ zones.canary) |
             (words[3] ^ zones.canary));
}

UNSANITIZED static inline void trailer_set(struct red_zones zones)
{
    canary_word *words = (canary_word *)(zones.data + zones.size);
    words[0] = words[1] = words[2] = words[3] = zones.canary;
}
