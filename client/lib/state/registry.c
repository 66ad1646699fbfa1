#include "client/lib/state/registry.h"

struct registry registry;

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t watching = PTHREAD_ONCE_INIT;
static int watch_error;

static void before_fork(void)
{
    pthread_mutex_lock(&registry_lock);
}

static void in_parent(void)
{
    pthread_mutex_unlock(&registry_lock);
}

static void in_child(void)
{
    registry.inherited = registry.used;
    pthread_mutex_unlock(&registry_lock);
}

static void watch_forks(void)
{
    watch_error = -pthread_atfork(before_fork, in_parent, in_child);
}

static void seat_fill(struct seat *seat, phl_connection *connection)
{
    pthread_mutex_lock(&seat->lock);
    seat->connection = connection;
    pthread_mutex_unlock(&seat->lock);
}

static int take_seat(phl_connection *connection)
{
    uint32_t index = registry.inherited + 1;
    while (index < SEATS && registry.seats[index].connection)
        index++;
    if (index == SEATS)
        return FAIL(-EMFILE, "the process is at its limit of %d connections", SEATS - 1);
    struct seat *seat = &registry.seats[index];
    connection->lock = &seat->lock;
    connection->handles.seat = index;
    connection->handles.first_generation = seat->generation;
    seat_fill(seat, connection);
    if (index > registry.used)
        registry.used = index;
    return 0;
}

int registry_add(phl_connection *connection)
{
    pthread_once(&watching, watch_forks);
    if (watch_error < 0)
        return FAIL_WHY(watch_error, "cannot watch for forks");
    pthread_mutex_lock(&registry_lock);
    int error = take_seat(connection);
    pthread_mutex_unlock(&registry_lock);
    return error;
}

void registry_remove(phl_connection *connection)
{
    struct seat *seat = &registry.seats[connection->handles.seat];
    uint32_t generation = handle_table_next_generation(&connection->handles);
    pthread_mutex_lock(&registry_lock);
    seat->generation = generation;
    seat_fill(seat, NULL);
    pthread_mutex_unlock(&registry_lock);
}
