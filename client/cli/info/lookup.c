#include "client/cli/info/lookup.h"

guint lookup_hash(gconstpointer key)
{
    return (guint)(*(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

GHashTable *lookup_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(lookup_hash, g_int64_equal, g_free, free_value);
}

void lookup_put(GHashTable *table, uint64_t key, void *value)
{
    g_hash_table_insert(table, g_memdup2(&key, sizeof key), value);
}
