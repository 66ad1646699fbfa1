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

static void entry_set(struct registry_entry *entry, phl_connection *connection)
{
    pthread_mutex_lock(&entry->lock);
    entry->connection = connection;
    pthread_mutex_unlock(&entry->lock);
}

static int take_entry(phl_connection *connection)
{
    uint32_t index = registry.inherited + 1;
    while (index < REGISTRY_SIZE && registry.entries[index].connection)
        index++;
    if (index == REGISTRY_SIZE)
        return FAIL(-EMFILE, "the process is at its limit of %d connections", REGISTRY_SIZE - 1);
    struct registry_entry *entry = &registry.entries[index];
    connection->lock = &entry->lock;
    connection->handles.registry_index = index;
    connection->handles.first_generation = entry->generation;
    entry_set(entry, connection);
    if (index > registry.used)
        registry.used = index;
    return 0;
}

int registry_add(phl_connection *connection)
{
    pthread_once(&watching, watch_forks);
    if (watch_error < 0)
        return FAIL_ERRNO(watch_error, "cannot watch for forks");
    pthread_mutex_lock(&registry_lock);
    int error = take_entry(connection);
    pthread_mutex_unlock(&registry_lock);
    return error;
}

void registry_remove(phl_connection *connection)
{
    struct registry_entry *entry = &registry.entries[connection->handles.registry_index];
    uint32_t generation = handle_table_next_generation(&connection->handles);
    pthread_mutex_lock(&registry_lock);
    entry->generation = generation;
    entry_set(entry, NULL);
    pthread_mutex_unlock(&registry_lock);
}
