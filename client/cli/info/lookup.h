/* Hash tables whose keys have 64 bits: ids, queues and pids. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Goes with g_int64_equal(). Ids come in runs, which would crowd GLib's own hash. */
guint lookup_hash(gconstpointer key);

/* One that keeps copies of its keys. `free_value` may be NULL. */
GHashTable *lookup_new(GDestroyNotify free_value);
void lookup_put(GHashTable *table, uint64_t key, void *value);

static inline void *lookup_get(GHashTable *table, uint64_t key)
{
    return g_hash_table_lookup(table, &key);
}
