#include "client/cli/why/epochs.h"

#include "client/cli/info/lookup.h"
#include "client/cli/info/queues.h"

#include <stdbool.h>

enum {
    FINISHED_KEPT = 3 /* of the value's own queue, and none of a part's */
};

struct collector {
    history *found;
    GHashTable *parts; /* by queue, the index of a part or -1 */
    uint64_t horizon;  /* an epoch that is later than any of the value's own */
};

static int collect(const phl_job_info *info, void *context)
{
    struct collector *collector = context;
    bool belongs = false;
    for (size_t i = 0; !belongs && i < info->ticket_count; i++)
        belongs = lookup_get(collector->parts, info->tickets[i]->queue);
    return belongs ? snapshot_add(info, collector->found->holders) : 0;
}

static void add_entries(const struct collector *collector)
{
    const snapshot *holders = collector->found->holders;
    for (size_t i = 0; i < holders->infos->len; i++) {
        const phl_job_info *holder = snapshot_at(holders, i);
        for (size_t j = 0; j < holder->ticket_count; j++) {
            const phl_ticket *ticket = holder->tickets[j];
            const long *part = lookup_get(collector->parts, ticket->queue);
            if (!part)
                continue;
            uint64_t horizon = *part < 0 ? collector->horizon : EPOCH_MODULUS - 1;
            struct queue_entry entry = {holder, ticket, *part,
                                        (horizon - ticket->epoch) % EPOCH_MODULUS};
            g_array_append_val(collector->found->entries, entry);
        }
    }
}

static int compare(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static int compare_entries(const void *one, const void *other)
{
    const struct queue_entry *left = one;
    const struct queue_entry *right = other;
    int order = compare((uint64_t)(left->part + 1), (uint64_t)(right->part + 1));
    order = order ? order : compare(right->age, left->age);
    order = order ? order : compare(right->ticket->writes, left->ticket->writes);
    order = order
                ? order
                : compare(left->ticket->stand == PHL_RETIRED, right->ticket->stand == PHL_RETIRED);
    return order ? order : compare(left->holder->id, right->holder->id);
}

/* NULL if no ticket is in it any more. */
static const char *phase_by_tickets(const struct epoch *epoch)
{
    for (size_t i = 0; i < epoch->entry_count; i++) {
        const struct queue_entry *entry = &epoch->entries[i];
        if (entry->ticket->stand == PHL_QUEUED)
            return "pending";
        if (entry->ticket->stand == PHL_GRANTED && !entry->ticket->writes)
            return "reading";
        if (entry->ticket->stand == PHL_GRANTED)
            return entry->holder->started || entry->holder->kind != PHL_KIND_JOB ? "writing"
                                                                                 : "started";
    }
    return NULL;
}

/* The last epoch of a queue stays open to readers. */
static void group_entries(history *found, const phl_value_info *value)
{
    const struct queue_entry *entries = (const struct queue_entry *)(void *)found->entries->data;
    for (size_t first = 0, end; first < found->entries->len; first = end) {
        for (end = first; end < found->entries->len && entries[end].part == entries[first].part &&
                          entries[end].age == entries[first].age;)
            end++;
        struct epoch epoch = {entries[first].part, entries[first].ticket->epoch, NULL,
                              entries + first, end - first};
        epoch.phase = phase_by_tickets(&epoch);
        if (!epoch.phase && epoch.part >= 0)
            continue;
        if (!epoch.phase)
            epoch.phase = epoch.number == value->epoch ? "reading" : "finished";
        g_array_append_val(found->epochs, epoch);
    }
}

static void trim(GArray *epochs, const phl_value_info *value)
{
    guint finished = 0;
    while (finished < epochs->len &&
           g_str_equal(g_array_index(epochs, struct epoch, finished).phase, "finished"))
        finished++;
    if (finished == epochs->len || g_array_index(epochs, struct epoch, finished).part >= 0) {
        struct epoch open = {-1, value->epoch, "reading", NULL, 0};
        g_array_insert_val(epochs, finished, open);
    }
    if (finished > FINISHED_KEPT)
        g_array_remove_range(epochs, 0, finished - FINISHED_KEPT);
}

int history_fetch(phl_connection *connection, const phl_value_info *value, history **found)
{
    history *made = *found = g_new(history, 1);
    *made = (history){snapshot_new(), g_array_new(FALSE, FALSE, sizeof(struct queue_entry)),
                      g_array_new(FALSE, FALSE, sizeof(struct epoch))};
    g_autoptr(GHashTable) parts = lookup_new(g_free);
    for (long part = -1; part < (long)value->part_count; part++)
        lookup_put(parts, part < 0 ? value->queue : value->part_queues[part],
                   g_memdup2(&part, sizeof part));
    struct collector collector = {made, parts, value->epoch + EPOCH_MODULUS / 2};
    int error = phl_outcomes_list(connection, collect, &collector);
    add_entries(&collector);
    g_array_sort(made->entries, compare_entries);
    group_entries(made, value);
    trim(made->epochs, value);
    return error;
}

void history_free(history *found)
{
    if (!found)
        return;
    snapshot_free(found->holders);
    g_array_unref(found->entries);
    g_array_unref(found->epochs);
    g_free(found);
}
