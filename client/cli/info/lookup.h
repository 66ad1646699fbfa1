/* Hash tables whose keys have 64 bits: ids, queues and pids. */
#pragma once

#include <glib.h>
#include <stdint.h>

/*
 * A hash function to go with g_int64_equal(). Ids come in runs, for which GLib's own has many
 * collisions.
 */
static inline guint lookup_hash(gconstpointer key)
{
    return (guint)(*(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* Makes a table that keeps copies of its keys. `free_value` may be NULL. */
GHashTable *lookup_new(GDestroyNotify free_value);
void lookup_put(GHashTable *table, uint64_t key, void *value);

static inline void *lookup_get(GHashTable *table, uint64_t key)
{
    return g_hash_table_lookup(table, &key);
}
