#include "daemon/host/protocol/error_table.h"

#include <glib.h>
#include <string.h>

struct error_table {
    GHashTable *by_key;  /* holds the references */
    GHashTable *keys;    /* by error */
    GHashTable *kernels; /* the set of the errors' `kernel` strings */
};

static struct error_table *get_or_make(struct error_table **table)
{
    if (!*table) {
        *table = g_new(struct error_table, 1);
        (*table)->by_key = g_hash_table_new_full(NULL, NULL, NULL, error_unref_element);
        (*table)->keys = g_hash_table_new(NULL, NULL);
        (*table)->kernels = g_hash_table_new(g_str_hash, g_str_equal);
    }
    return *table;
}

static void add(struct error_table *table, uint32_t key, struct error *error)
{
    g_hash_table_insert(table->by_key, GUINT_TO_POINTER(key), error);
    g_hash_table_insert(table->keys, error, GUINT_TO_POINTER(key));
    g_hash_table_add(table->kernels, (char *)error->kernel);
}

size_t error_copy_size(const struct error *error)
{
    return offsetof(struct error_copy, message) + strlen(error->message) + 1;
}

static void pack_child(struct child_copy *copy, struct job *record)
{
    *copy = (struct child_copy){0};
    if (!record)
        return;
    copy->parent = record->parent_id;
    copy->times = metadata_times(record);
    copy->flags = record->flags;
    copy->priority = (int32_t)task_priority(&record->task);
    copy->has_started = (outcome_word(&record->outcome) & OUTCOME_STARTED) != 0;
    g_strlcpy(copy->label, metadata_label(record), sizeof copy->label);
}

size_t error_table_pack(struct error_table **table, enum side own, struct error *error,
                        struct error_copy *copy)
{
    uint32_t key = GPOINTER_TO_UINT(g_hash_table_lookup(get_or_make(table)->keys, error));
    if (!key) {
        /* The daemon makes even keys, and the host odd ones. */
        key = 2 * (g_hash_table_size((*table)->by_key) + 1) + own;
        while (error_table_find(*table, key))
            key += 2;
        add(*table, key, error_ref(error));
    }
    copy->origin = error->origin;
    copy->canceler = error->canceler;
    pack_child(&copy->child, own == SIDE_HOST ? atomic_load(&error->child) : NULL);
    copy->key = key;
    copy->code = error->code;
    copy->state = error->state;
    g_strlcpy(copy->kernel, error->kernel, sizeof copy->kernel);
    memcpy(copy->message, error->message, strlen(error->message) + 1);
    return error_copy_size(error);
}

struct error *error_table_unpack(struct error_table **table, const struct error_copy *copy,
                                 const char *kernel, struct canceler canceler)
{
    struct error *error = error_table_find(*table, copy->key);
    if (!error) {
        error =
            copy->state == PHL_CANCELED
                ? error_new_cancel(canceler, copy->origin, kernel, copy->message)
                : error_new_at(PHL_ERROR, copy->code, copy->origin, kernel, "%s", copy->message);
        add(get_or_make(table), copy->key, error);
    }
    return error;
}

struct error *error_table_find(const struct error_table *table, uint32_t key)
{
    return table ? g_hash_table_lookup(table->by_key, GUINT_TO_POINTER(key)) : NULL;
}

const char *error_table_find_kernel(const struct error_table *table, const char *name)
{
    return table ? g_hash_table_lookup(table->kernels, name) : NULL;
}

void error_table_visit_seen(const struct error_table *table,
                            void (*visit)(uint32_t key, void *context), void *context)
{
    if (!table)
        return;
    GHashTableIter entries;
    void *key;
    void *error;
    g_hash_table_iter_init(&entries, table->by_key);
    while (g_hash_table_iter_next(&entries, &key, &error))
        if (atomic_load(&((struct error *)error)->seen))
            visit(GPOINTER_TO_UINT(key), context);
}

void error_table_free(struct error_table *table)
{
    if (!table)
        return;
    g_hash_table_unref(table->kernels);
    g_hash_table_unref(table->keys);
    g_hash_table_unref(table->by_key);
    g_free(table);
}
