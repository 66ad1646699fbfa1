#include "client/cli/why/epochs.h"

#include "client/cli/info/lookup.h"
#include "client/cli/info/queues.h"

#include <stdbool.h>

enum {
    FINISHED_KEPT = 3 /* of the value's own queue, and none of a part's */
};

struct gathering {
    history *taken;
    GHashTable *parts; /* by queue, the index of a part or -1 */
    uint64_t horizon;  /* an epoch that is later than any of the value's own */
};

static int gather(const phl_job_info *info, void *context)
{
    struct gathering *gathering = context;
    bool belongs = false;
    for (size_t i = 0; !belongs && i < info->ticket_count; i++)
        belongs = lookup_get(gathering->parts, info->tickets[i]->queue);
    return belongs ? snapshot_add(info, gathering->taken->holders) : 0;
}

static void seat_all(const struct gathering *gathering)
{
    const snapshot *holders = gathering->taken->holders;
    for (size_t i = 0; i < holders->infos->len; i++) {
        const phl_job_info *holder = snapshot_at(holders, i);
        for (size_t j = 0; j < holder->ticket_count; j++) {
            const phl_ticket *ticket = holder->tickets[j];
            const long *part = lookup_get(gathering->parts, ticket->queue);
            if (!part)
                continue;
            uint64_t horizon = *part < 0 ? gathering->horizon : EPOCH_MODULUS - 1;
            struct seat seat = {holder, ticket, *part, (horizon - ticket->epoch) % EPOCH_MODULUS};
            g_array_append_val(gathering->taken->seats, seat);
        }
    }
}

static int compare(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static int compare_seats(const void *one, const void *other)
{
    const struct seat *left = one;
    const struct seat *right = other;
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
    for (size_t i = 0; i < epoch->seat_count; i++) {
        const struct seat *seat = &epoch->seats[i];
        if (seat->ticket->stand == PHL_QUEUED)
            return "pending";
        if (seat->ticket->stand == PHL_GRANTED && !seat->ticket->writes)
            return "reading";
        if (seat->ticket->stand == PHL_GRANTED)
            return seat->holder->started || seat->holder->kind != PHL_KIND_JOB ? "writing"
                                                                               : "started";
    }
    return NULL;
}

/* The last epoch of a queue stays open to readers. */
static void group_seats(history *taken, const phl_value_info *value)
{
    const struct seat *seats = (const struct seat *)(void *)taken->seats->data;
    for (size_t first = 0, end; first < taken->seats->len; first = end) {
        for (end = first; end < taken->seats->len && seats[end].part == seats[first].part &&
                          seats[end].age == seats[first].age;)
            end++;
        struct epoch epoch = {seats[first].part, seats[first].ticket->epoch, NULL, seats + first,
                              end - first};
        epoch.phase = phase_by_tickets(&epoch);
        if (!epoch.phase && epoch.part >= 0)
            continue;
        if (!epoch.phase)
            epoch.phase = epoch.number == value->epoch ? "reading" : "finished";
        g_array_append_val(taken->epochs, epoch);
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

int history_take(phl_connection *connection, const phl_value_info *value, history **taken)
{
    history *made = *taken = g_new(history, 1);
    *made = (history){snapshot_new(), g_array_new(FALSE, FALSE, sizeof(struct seat)),
                      g_array_new(FALSE, FALSE, sizeof(struct epoch))};
    g_autoptr(GHashTable) parts = lookup_new(g_free);
    for (long part = -1; part < (long)value->part_count; part++)
        lookup_put(parts, part < 0 ? value->queue : value->part_queues[part],
                   g_memdup2(&part, sizeof part));
    struct gathering gathering = {made, parts, value->epoch + EPOCH_MODULUS / 2};
    int error = phl_outcomes_list(connection, gather, &gathering);
    seat_all(&gathering);
    g_array_sort(made->seats, compare_seats);
    group_seats(made, value);
    trim(made->epochs, value);
    return error;
}

void history_free(history *taken)
{
    if (!taken)
        return;
    snapshot_free(taken->holders);
    g_array_unref(taken->seats);
    g_array_unref(taken->epochs);
    g_free(taken);
}
