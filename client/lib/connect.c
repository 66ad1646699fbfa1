/* Opening and closing a connection. */
#include "client/lib/state/connection.h"

#include "client/lib/base/check.h"
#include "client/lib/base/clock.h"
#include "client/lib/base/mapping.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/request.h"
#include "client/lib/transport/socket.h"
#include "proto/standard_fds.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    DEFAULT_HIGH_WATER = 8192
};
#define HELLO_TIMEOUT (30 * SECOND) /* what listens there may be no daemon, and never answer */

static phl_connection *connection_new(size_t high_water)
{
    phl_connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    connection->socket = connection->sleepers.wake_fd = connection->store = -1;
    connection->ready = CALLBACK_QUEUE_INIT;
    connection->limits.frame = FRAME_MAX;
    connection->high_water = high_water < INT64_MAX ? (int64_t)high_water : INT64_MAX;
    if (high_water == 0)
        connection->high_water = DEFAULT_HIGH_WATER;
    TAILQ_INIT(&connection->calls);
    TAILQ_INIT(&connection->sleepers.all);
    return connection;
}

static void close_descriptors(phl_connection *connection)
{
    const int fds[] = {connection->ready.epoll, connection->ready.signal, connection->socket,
                       connection->sleepers.wake_fd, connection->store};
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

static void unmap(phl_connection *connection)
{
    mapping_free(connection->store_views[0], connection->store_size);
    mapping_free(connection->store_views[1], connection->store_size);
    mapping_free(connection->shared ? (void *)connection->shared : connection->slots,
                 connection->mapped_size);
}

static void free_memory(phl_connection *connection)
{
    callbacks_free(connection->ready.first);
    for (uint32_t slot = 0; connection->callbacks && slot < connection->handles.used; slot++)
        callbacks_free(connection->handles.entries[slot].callbacks);
    handle_table_deinit(&connection->handles);
    flush_list_deinit(&connection->flushes);
    byte_queue_deinit(&connection->output);
    frame_reader_deinit(&connection->reader);
    frame_message_free((ProtobufCMessage *)connection->async_error);
    free(connection);
}

/*
 * Frees a connection in a forked child. If a thread had the lock at the fork, it may have left the
 * heap's structures half changed, so those are then leaked.
 */
static void abandon_inherited(phl_connection *connection)
{
    close_descriptors(connection);
    unmap(connection);
    if (pthread_mutex_trylock(connection->lock) != 0)
        return;
    pthread_mutex_unlock(connection->lock);
    free_memory(connection);
}

static void connection_free(phl_connection *connection)
{
    if (connection->lock)
        registry_remove(connection);
    /* Closing is not enough while a forked child has the socket too. */
    if (connection->socket >= 0)
        shutdown(connection->socket, SHUT_RDWR);
    close_descriptors(connection);
    unmap(connection);
    free_memory(connection);
}

void phl_disconnect(phl_connection *connection)
{
    if (connection && connection_inherited(connection))
        abandon_inherited(connection);
    else if (connection)
        connection_free(connection);
}

static int map_slots(phl_connection *connection, int fd, uint32_t count)
{
    void *memory;
    size_t size = fd < 0 ? count * sizeof(struct outcome_slot) : session_memory_size(count);
    int error = mapping_new(fd, size, PROT_NONE, "the session", &memory);
    if (error < 0)
        return error;
    struct session_memory *shared = fd < 0 ? NULL : memory;
    struct outcome_slot *slots = shared ? shared->slots : memory;
    error = handle_table_init(&connection->handles, count, memory, slots);
    if (error < 0) {
        mapping_free(memory, size);
        return error;
    }
    connection->mapped_size = size;
    connection->shared = shared;
    connection->slots = slots;
    return 0;
}

static int accept_welcome(phl_connection *connection, const Phlwire__Welcome *welcome, bool rings)
{
    if (welcome->version < PROTOCOL_OLDEST || welcome->version > PROTOCOL_VERSION)
        return FAIL(-EPROTONOSUPPORT,
                    "the daemon chose protocol version %u, which this library does not speak",
                    welcome->version);
    connection->version = welcome->version;
    connection->needs_barrier = welcome->lockstep;
    connection->store_size = welcome->store_size;
    connection->limits = (struct limits){
        .frame = welcome->max_frame,
        .jobs = (int64_t)(welcome->max_jobs & INT64_MAX),
        .args = welcome->max_args,
        .accesses = welcome->max_accesses,
        .after = welcome->max_after,
        .members = welcome->max_members,
        .parts = welcome->max_parts,
    };
    if (connection->reader.fd_count < (rings ? 2U : 1U))
        return FAIL(-EMFILE, "the daemon's descriptors did not arrive: too many files are open");
    connection->store = frame_take_fd(&connection->reader);
    int fd = rings ? frame_take_fd(&connection->reader) : -1;
    uint64_t handles = welcome->max_handles < RING_SLOTS ? welcome->max_handles : RING_SLOTS;
    int error = map_slots(connection, fd, (uint32_t)handles);
    if (fd >= 0)
        close(fd);
    return error;
}

static int handshake(phl_connection *connection, bool rings, bool during_drain, int64_t timeout)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    if (error < 0)
        return error;
    Phlwire__Hello hello = PHLWIRE__HELLO__INIT;
    hello.version = PROTOCOL_VERSION;
    hello.rings = rings;
    hello.during_drain = during_drain;
    Phlwire__Event *answer;
    error = request_exchange(locked, REQUEST(HELLO, hello, &hello), -1, deadline_after(timeout),
                             &answer);
    if (error < 0)
        return locked->fatal < 0 ? locked->fatal : error;
    if (!answer->reply->welcome)
        return answer_incomplete(answer);
    error = accept_welcome(locked, answer->reply->welcome, rings);
    frame_message_free(&answer->base);
    locked->unflushed = false;
    locked->socket_checked_at = clock_read(CLOCK_MONOTONIC_COARSE);
    return error;
}

static bool wants_rings(const phl_connect_spec *spec)
{
    const char *transport = secure_getenv("PHALANSTERY_TRANSPORT");
    return !(spec->flags & PHL_SOCKET_ONLY) && !(transport && strcmp(transport, "socket") == 0);
}

static int connection_open(phl_connection *connection, const phl_connect_spec *spec,
                           int64_t timeout)
{
    connection->socket = socket_connect(spec->socket, connection->path);
    if (connection->socket < 0)
        return connection->socket;
    connection->sleepers.wake_fd = fd_lift(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (connection->sleepers.wake_fd < 0) {
        int code = error_from_errno();
        return FAIL_ERRNO(code, "cannot make an eventfd for the connection");
    }
    int error = registry_add(connection);
    return error < 0
               ? error
               : handshake(connection, wants_rings(spec), spec->flags & PHL_DURING_DRAIN, timeout);
}

/* If the service is draining, this waits until it has hung up and then returns -ESHUTDOWN. */
static int try_connecting(const phl_connect_spec *spec, int64_t timeout,
                          phl_connection **connection)
{
    phl_connection *made = connection_new(spec->high_water);
    if (!made)
        return FAIL_MEMORY();
    made->is_interruptible = (spec->flags & PHL_INTERRUPTIBLE) != 0;
    unsigned filled = standard_fds_fill(O_CLOEXEC);
    int error = connection_open(made, spec, timeout);
    standard_fds_unfill(filled);
    if (error == -ESHUTDOWN)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = made->socket, .events = POLLRDHUP}, 1, -1));
    if (error < 0)
        connection_free(made);
    else
        *connection = made;
    return error;
}

int phl_connect_with(const phl_connect_spec *spec, phl_connection **connection)
{
    phl_connect_spec known;
    int error = copy_spec(SIZED_TYPE(phl_connect_spec), &known, spec);
    if (error < 0)
        return error;
    if (!connection)
        return FAIL_NULL("the new connection");
    if (known.flags & ~(uint64_t)(PHL_SOCKET_ONLY | PHL_DURING_DRAIN | PHL_INTERRUPTIBLE))
        return FAIL(-EINVAL, "the connection has unknown flags");
    error = try_connecting(&known, HELLO_TIMEOUT, connection);
    while (error == -ESHUTDOWN) /* a save and a restore may take any time */
        error = try_connecting(&known, PHL_FOREVER, connection);
    return error;
}

int phl_connect(const char *socket, phl_connection **connection)
{
    phl_connect_spec spec = {.size = sizeof spec, .socket = socket};
    return phl_connect_with(&spec, connection);
}

int phl_flush(phl_connection *connection)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    return error < 0 ? error : request_call(locked, EMPTY_REQUEST(FLUSH, flush), NULL);
}
