#include "daemon/host/fault_table.h"

#include <glib.h>
#include <string.h>

struct fault_table {
    GHashTable *by_token; /* holds the references */
    GHashTable *tokens;   /* by fault */
    GHashTable *kernels;  /* the set of the faults' names of kernels */
};

static struct fault_table *needed(struct fault_table **table)
{
    if (!*table) {
        *table = g_new(struct fault_table, 1);
        (*table)->by_token = g_hash_table_new_full(NULL, NULL, NULL, fault_unref_element);
        (*table)->tokens = g_hash_table_new(NULL, NULL);
        (*table)->kernels = g_hash_table_new(g_str_hash, g_str_equal);
    }
    return *table;
}

static void add(struct fault_table *table, uint32_t token, struct fault *fault)
{
    g_hash_table_insert(table->by_token, GUINT_TO_POINTER(token), fault);
    g_hash_table_insert(table->tokens, fault, GUINT_TO_POINTER(token));
    g_hash_table_add(table->kernels, (char *)fault->kernel);
}

size_t fault_copy_size(const struct fault *fault)
{
    return offsetof(struct fault_copy, message) + strlen(fault->message) + 1;
}

static void pack_child(struct child_copy *copy, struct job *record)
{
    *copy = (struct child_copy){0};
    if (!record)
        return;
    copy->parent = record->parent_id;
    copy->course = notes_course(record);
    copy->flags = record->flags;
    copy->priority = (int32_t)task_priority(&record->task);
    copy->has_started = (outcome_word(&record->outcome) & OUTCOME_STARTED) != 0;
    g_strlcpy(copy->label, notes_label(record), sizeof copy->label);
}

size_t fault_table_pack(struct fault_table **table, enum side own, struct fault *fault,
                        struct fault_copy *copy)
{
    uint32_t token = GPOINTER_TO_UINT(g_hash_table_lookup(needed(table)->tokens, fault));
    if (!token) {
        /* Each side has its own half of the numbers. */
        token = 2 * (g_hash_table_size((*table)->by_token) + 1) + own;
        while (fault_table_find(*table, token))
            token += 2;
        add(*table, token, fault_ref(fault));
    }
    copy->origin = fault->origin;
    copy->canceler = fault->canceler;
    pack_child(&copy->child, own == SIDE_HOST ? atomic_load(&fault->child) : NULL);
    copy->token = token;
    copy->code = fault->code;
    copy->state = fault->state;
    g_strlcpy(copy->kernel, fault->kernel, sizeof copy->kernel);
    memcpy(copy->message, fault->message, strlen(fault->message) + 1);
    return fault_copy_size(fault);
}

struct fault *fault_table_unpack(struct fault_table **table, const struct fault_copy *copy,
                                 const char *kernel, struct canceler canceler)
{
    struct fault *fault = fault_table_find(*table, copy->token);
    if (!fault) {
        fault = copy->state == PHL_CANCELED
                    ? fault_new_cancel(canceler, copy->origin, kernel, copy->message)
                    : fault_with(PHL_ERROR, copy->code, copy->origin, kernel, "%s", copy->message);
        add(needed(table), copy->token, fault);
    }
    return fault;
}

struct fault *fault_table_find(const struct fault_table *table, uint32_t token)
{
    return table ? g_hash_table_lookup(table->by_token, GUINT_TO_POINTER(token)) : NULL;
}

const char *fault_table_find_kernel(const struct fault_table *table, const char *name)
{
    return table ? g_hash_table_lookup(table->kernels, name) : NULL;
}

void fault_table_visit_seen(const struct fault_table *table,
                            void (*visit)(uint32_t token, void *context), void *context)
{
    if (!table)
        return;
    GHashTableIter entries;
    void *token;
    void *fault;
    g_hash_table_iter_init(&entries, table->by_token);
    while (g_hash_table_iter_next(&entries, &token, &fault))
        if (atomic_load(&((struct fault *)fault)->seen))
            visit(GPOINTER_TO_UINT(token), context);
}

void fault_table_free(struct fault_table *table)
{
    if (!table)
        return;
    g_hash_table_unref(table->kernels);
    g_hash_table_unref(table->tokens);
    g_hash_table_unref(table->by_token);
    g_free(table);
}
