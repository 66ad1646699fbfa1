#include "client/mpi/directory.h"

void ledger_init(struct ledger *ledger, phl_connection *connection, int ranks)
{
    ledger->connection = connection;
    ledger->ranks = ranks;
    ledger->values = g_hash_table_new(g_int64_hash, g_int64_equal);
    ledger->copies = g_new0(GQueue, (size_t)ranks);
}

static void shared_free(struct ledger *ledger, struct shared *shared)
{
    ledger_drop_copies(ledger, shared);
    g_free(shared->type);
    g_free(shared);
}

void ledger_deinit(struct ledger *ledger)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, ledger->values);
    for (void *shared; g_hash_table_iter_next(&each, NULL, &shared);)
        shared_free(ledger, shared);
    g_hash_table_destroy(ledger->values);
    g_free(ledger->copies);
}

void ledger_add(struct ledger *ledger, phl_value value, uint64_t id, const phl_mpi_share_spec *spec)
{
    struct shared *shared = g_new(struct shared, 1);
    *shared = (struct shared){.value = value,
                              .id = id,
                              .owner = spec->owner,
                              .type = g_strdup(spec->type),
                              .rows = spec->rows,
                              .row_size = spec->row_size};
    g_hash_table_insert(ledger->values, &shared->value.bits, shared);
}

void ledger_remove(struct ledger *ledger, struct shared *shared)
{
    g_hash_table_remove(ledger->values, &shared->value.bits);
    shared_free(ledger, shared);
}

struct shared *ledger_find(struct ledger *ledger, phl_value value)
{
    return g_hash_table_lookup(ledger->values, &value.bits);
}

struct copy *ledger_read_copy(struct ledger *ledger, struct shared *shared, int rank,
                              uint32_t modifier)
{
    struct copy *copy = LIST_FIRST(&shared->copies);
    while (copy && (copy->rank != rank || copy->modifier != modifier))
        copy = LIST_NEXT(copy, of_value);
    if (copy) {
        g_queue_unlink(&ledger->copies[rank], &copy->of_rank);
        g_queue_push_tail_link(&ledger->copies[rank], &copy->of_rank);
    }
    return copy;
}

struct copy *ledger_add_copy(struct ledger *ledger, struct shared *shared, int rank,
                             uint32_t modifier)
{
    struct copy *copy = g_new(struct copy, 1);
    *copy = (struct copy){.of_rank.data = copy, .rank = rank, .modifier = modifier};
    LIST_INSERT_HEAD(&shared->copies, copy, of_value);
    g_queue_push_tail_link(&ledger->copies[rank], &copy->of_rank);
    return copy;
}

static void audit(struct ledger *ledger, struct copy *copy)
{
    uint64_t step = audit_take_stale(&copy->audit, ledger->connection);
    if (step && (!ledger->stale_step || step < ledger->stale_step)) {
        ledger->stale_step = step;
        ledger->stale_rank = copy->rank;
    }
}

void ledger_audit(struct ledger *ledger)
{
    for (int rank = 0; rank < ledger->ranks; rank++)
        for (GList *link = ledger->copies[rank].head; link; link = link->next)
            audit(ledger, link->data);
}

/* The jobs that read it keep its storage until they end. */
static void drop(struct ledger *ledger, struct copy *copy)
{
    audit(ledger, copy);
    audit_deinit(&copy->audit);
    LIST_REMOVE(copy, of_value);
    g_queue_unlink(&ledger->copies[copy->rank], &copy->of_rank);
    (void)phl_value_free(copy->value);
    (void)phl_outcome_free(copy->delivery);
    g_free(copy);
}

void ledger_drop_copies(struct ledger *ledger, struct shared *shared)
{
    for (struct copy *next, *copy = LIST_FIRST(&shared->copies); copy; copy = next) {
        next = LIST_NEXT(copy, of_value);
        drop(ledger, copy);
    }
}

void ledger_trim(struct ledger *ledger, int rank, size_t limit)
{
    while (ledger->copies[rank].length > limit)
        drop(ledger, g_queue_peek_head(&ledger->copies[rank]));
}
