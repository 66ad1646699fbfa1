#include "client/mpi/directory.h"

void directory_init(struct directory *directory, phl_connection *connection, int ranks)
{
    directory->connection = connection;
    directory->ranks = ranks;
    directory->values = g_hash_table_new(g_int64_hash, g_int64_equal);
    directory->copies = g_new0(GQueue, (size_t)ranks);
}

static void shared_free(struct directory *directory, struct shared *shared)
{
    directory_drop_copies(directory, shared);
    g_free(shared->type);
    g_free(shared);
}

void directory_deinit(struct directory *directory)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, directory->values);
    for (void *shared; g_hash_table_iter_next(&each, NULL, &shared);)
        shared_free(directory, shared);
    g_hash_table_destroy(directory->values);
    g_free(directory->copies);
}

void directory_add(struct directory *directory, phl_value value, uint64_t id,
                   const phl_mpi_share_spec *spec)
{
    struct shared *shared = g_new(struct shared, 1);
    *shared = (struct shared){.value = value,
                              .id = id,
                              .owner = spec->owner,
                              .type = g_strdup(spec->type),
                              .rows = spec->rows,
                              .row_size = spec->row_size};
    g_hash_table_insert(directory->values, &shared->value.bits, shared);
}

void directory_remove(struct directory *directory, struct shared *shared)
{
    g_hash_table_remove(directory->values, &shared->value.bits);
    shared_free(directory, shared);
}

struct shared *directory_find(struct directory *directory, phl_value value)
{
    return g_hash_table_lookup(directory->values, &value.bits);
}

struct copy *directory_read_copy(struct directory *directory, struct shared *shared, int rank,
                                 uint32_t modifier)
{
    struct copy *copy = LIST_FIRST(&shared->copies);
    while (copy && (copy->rank != rank || copy->modifier != modifier))
        copy = LIST_NEXT(copy, of_value);
    if (copy) {
        g_queue_unlink(&directory->copies[rank], &copy->of_rank);
        g_queue_push_tail_link(&directory->copies[rank], &copy->of_rank);
    }
    return copy;
}

struct copy *directory_add_copy(struct directory *directory, struct shared *shared, int rank,
                                uint32_t modifier)
{
    struct copy *copy = g_new(struct copy, 1);
    *copy = (struct copy){.of_rank.data = copy, .rank = rank, .modifier = modifier};
    LIST_INSERT_HEAD(&shared->copies, copy, of_value);
    g_queue_push_tail_link(&directory->copies[rank], &copy->of_rank);
    return copy;
}

static void check_copy(struct directory *directory, struct copy *copy)
{
    uint64_t step = stale_check_take(&copy->stale_check, directory->connection);
    if (step && (!directory->stale_step || step < directory->stale_step)) {
        directory->stale_step = step;
        directory->stale_rank = copy->rank;
    }
}

void directory_check_stale(struct directory *directory)
{
    for (int rank = 0; rank < directory->ranks; rank++)
        for (GList *link = directory->copies[rank].head; link; link = link->next)
            check_copy(directory, link->data);
}

/* The jobs that read it keep its storage until they end. */
static void drop(struct directory *directory, struct copy *copy)
{
    check_copy(directory, copy);
    stale_check_deinit(&copy->stale_check);
    LIST_REMOVE(copy, of_value);
    g_queue_unlink(&directory->copies[copy->rank], &copy->of_rank);
    (void)phl_value_free(copy->value);
    (void)phl_outcome_free(copy->delivery);
    g_free(copy);
}

void directory_drop_copies(struct directory *directory, struct shared *shared)
{
    for (struct copy *next, *copy = LIST_FIRST(&shared->copies); copy; copy = next) {
        next = LIST_NEXT(copy, of_value);
        drop(directory, copy);
    }
}

void directory_trim(struct directory *directory, int rank, size_t limit)
{
    while (directory->copies[rank].length > limit)
        drop(directory, g_queue_peek_head(&directory->copies[rank]));
}
