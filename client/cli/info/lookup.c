#include "client/cli/info/lookup.h"

GHashTable *lookup_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(lookup_hash, g_int64_equal, g_free, free_value);
}

void lookup_put(GHashTable *table, uint64_t key, void *value)
{
    g_hash_table_insert(table, g_memdup2(&key, sizeof key), value);
}
