#include "tests/fuzz/peer.h"

#include "tests/fuzz/stage.h"
#include "tests/system/daemon.h"

#include <phalanstery/client.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WILD = 240, /* a byte from here on picks a handle without regard to its role */
    PLAIN_HANDLE = 63,
};

static struct recent ids;

static uint64_t remember(struct recent *recent, uint64_t item)
{
    return recent->items[recent->count++ % REMEMBERED] = item;
}

static uint64_t recall(const struct recent *recent, size_t age)
{
    size_t kept = recent->count < REMEMBERED ? recent->count : REMEMBERED;
    return kept ? recent->items[(recent->count - 1 - age % kept) % REMEMBERED] : 0;
}

static uint64_t fresh_handle(struct peer *peer, enum role role)
{
    return remember(&peer->handles[role], ++peer->last_handle);
}

/* Slots just below the limit are left out: each would cost a table of 100 MB. */
static uint64_t wild_handle(struct peer *peer, uint8_t byte, struct input *input)
{
    uint64_t slot = peer->last_handle + 1 - input_byte(input) % (peer->last_handle + 2);
    const uint64_t handles[] = {0, slot, slot, slot, slot | 1 << 24, slot << 6, RING_SLOTS, -slot};
    return handles[byte % COUNT(handles)];
}

uint64_t peer_new_handle(struct peer *peer, enum role role, struct input *input)
{
    uint8_t byte = input_byte(input);
    return byte < WILD ? fresh_handle(peer, role) : wild_handle(peer, byte, input);
}

uint64_t peer_old_handle(struct peer *peer, enum role role, struct input *input)
{
    uint8_t byte = input_byte(input);
    if (role == ROLES)
        role = byte / REMEMBERED % ROLES;
    return byte < WILD ? recall(&peer->handles[role], byte) : wild_handle(peer, byte, input);
}

uint64_t peer_known_id(struct input *input)
{
    uint8_t byte = input_byte(input);
    return recall(&ids, byte) + (byte < WILD ? 0 : input_number(input));
}

void peer_forget_ids(void)
{
    ids.count = 0;
}

static void trace(const char *what, uint64_t number, const Phlwire__Error *error)
{
    if (getenv("PHL_FUZZ_TRACE"))
        fprintf(stderr, "%s %" PRIu64 " %.*s\n", what, number, error ? (int)error->message.len : 0,
                error && error->message.data ? (const char *)error->message.data : "");
}

static void check_error(const Phlwire__Error *error)
{
    REQUIRE(!error || error->code < 0);
}

static void hear(struct peer *peer, const Phlwire__Event *event)
{
    REQUIRE(!peer->ended);
    if (event->body_case == PHLWIRE__EVENT__BODY_FATAL) {
        check_error(event->fatal);
        peer->ended = true;
    } else if (event->body_case == PHLWIRE__EVENT__BODY_SETTLED) {
        const Phlwire__Settled *settled = event->settled;
        REQUIRE(settled->state != PHLWIRE__STATE__PENDING && settled->result.len <= PHL_RESULT_MAX);
        REQUIRE((settled->state == PHLWIRE__STATE__DONE) == !settled->error);
        check_error(settled->error);
        trace("  settled", settled->handle, settled->error);
    } else if (event->body_case == PHLWIRE__EVENT__BODY_REPLY) {
        const Phlwire__Reply *reply = event->reply;
        check_error(reply->error);
        trace("  reply", reply->serial, reply->error);
        REQUIRE(!reply->error || reply->error->message.len > 0);
        if (reply->serial) {
            peer->answered = reply->serial;
            peer->code = reply->error ? reply->error->code : 0;
        }
        if (reply->number > UINT32_MAX) /* ids begin at the time of day */
            remember(&ids, reply->number);
    }
}

static void listen_to_daemon(struct peer *peer)
{
    do
        stage_serve();
    while (frame_receive(&peer->reader, peer->socket) > 0);
    ProtobufCMessage *event;
    int found;
    while ((found = frame_next(&peer->reader, &phlwire__event__descriptor, &event)) > 0) {
        hear(peer, (Phlwire__Event *)event);
        frame_message_free(event);
    }
    REQUIRE(found == 0);
}

static void send_queue(struct peer *peer, struct byte_queue *queue, int fd)
{
    while (byte_queue_size(queue) > 0 && !peer->ended) {
        ssize_t sent = frame_send(queue, peer->socket, &fd, fd >= 0);
        if (sent > 0)
            fd = -1;
        listen_to_daemon(peer);
        REQUIRE(sent > 0 || sent == -EAGAIN || peer->ended);
    }
    byte_queue_deinit(queue);
}

void peer_send(struct peer *peer, const void *bytes, size_t size, int fd)
{
    struct byte_queue queue = {.bytes = malloc(size + 1), .end = size, .capacity = size};
    REQUIRE(queue.bytes);
    memcpy(queue.bytes, bytes, size);
    send_queue(peer, &queue, fd);
}

void peer_request(struct peer *peer, const Phlwire__Request *request, int fd)
{
    const ProtobufCFieldDescriptor *body =
        protobuf_c_message_descriptor_get_field(&phlwire__request__descriptor, request->body_case);
    trace(body->name, request->serial, NULL);
    struct byte_queue queue = {0};
    REQUIRE(frame_append(&queue, &request->base) == 0);
    send_queue(peer, &queue, fd);
}

int peer_call(struct peer *peer, Phlwire__Request *request, int fd)
{
    request->serial = ++peer->serial;
    if (!request->ring_position)
        request->ring_position = peer->tail;
    peer_request(peer, request, fd);
    REQUIRE(peer->ended || peer->answered == peer->serial);
    return peer->ended ? -ECONNRESET : peer->code;
}

bool peer_append(struct peer *peer, const void *bytes, size_t size)
{
    size_t offset = peer->tail % RING_BYTES;
    if (size > RING_BYTES - offset)
        return false;
    memcpy(peer->shared->ring + offset, bytes, size);
    atomic_store(&peer->shared->tail, peer->tail += size);
    return true;
}

int peer_open_plugin(void)
{
    char path[PATH_MAX];
    int fd = open(test_build_path(path, "tests/fuzz/.libs/plugin.so"), O_RDONLY | O_CLOEXEC);
    REQUIRE(fd >= 0);
    return fd;
}

int peer_load_plugin(struct peer *peer, uint32_t flags)
{
    Phlwire__PluginLoad load = PHLWIRE__PLUGIN_LOAD__INIT;
    load.flags = flags | PHL_KEEP;
    Phlwire__Request request = PHLWIRE__REQUEST__INIT;
    request.body_case = PHLWIRE__REQUEST__BODY_PLUGIN_LOAD;
    request.plugin_load = &load;
    int fd = peer_open_plugin();
    int code = peer_call(peer, &request, fd);
    close(fd);
    return code;
}

static bool find_kernel(struct peer *peer, const char *name, uint64_t handle)
{
    Phlwire__Named find = PHLWIRE__NAMED__INIT;
    find.name = wire_text(name);
    find.handle = handle;
    if (PEER_CALL(peer, KERNEL_FIND, kernel_find, &find) < 0)
        return false;
    remember(&peer->handles[ROLE_KERNEL], handle);
    return true;
}

bool peer_find_kernels(struct peer *peer)
{
    return find_kernel(peer, "fuzz.plain", PLAIN_HANDLE) &&
           find_kernel(peer, "fuzz.typed", ++peer->last_handle) &&
           find_kernel(peer, "fuzz.play", ++peer->last_handle);
}

void peer_greet(struct peer *peer, bool rings)
{
    *peer = (struct peer){.socket = stage_connect()};
    Phlwire__Hello hello = PHLWIRE__HELLO__INIT;
    hello.version = PROTOCOL_VERSION;
    hello.rings = rings;
    REQUIRE(PEER_CALL(peer, HELLO, hello, &hello) == 0);
    REQUIRE(peer->reader.fd_count == 1U + rings);
    if (rings) {
        peer->shared = mmap(NULL, sizeof *peer->shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                            peer->reader.fds[1], 0);
        REQUIRE(peer->shared != MAP_FAILED);
    }
}

void peer_init(struct peer *peer, bool rings)
{
    peer_greet(peer, rings);
    if (!peer_find_kernels(peer))
        REQUIRE(peer_load_plugin(peer, PHL_TRUSTED) == 0 && peer_find_kernels(peer));
}

void peer_deinit(struct peer *peer)
{
    close(peer->socket);
    frame_reader_deinit(&peer->reader);
    if (peer->shared)
        munmap(peer->shared, sizeof *peer->shared);
}

static uint64_t add_value(struct peer *peer, const char *type, uint64_t size)
{
    Phlwire__ValueNew value = PHLWIRE__VALUE_NEW__INIT;
    value.value = fresh_handle(peer, ROLE_VALUE);
    value.type = wire_text(type);
    value.constructed = size > 0;
    value.size = size;
    REQUIRE(PEER_CALL(peer, VALUE_NEW, value_new, &value) == 0);
    return value.value;
}

void peer_furnish(struct peer *peer)
{
    Phlwire__Partition tiling = PHLWIRE__PARTITION__INIT;
    tiling.whole = add_value(peer, NULL, 64);
    uint64_t parts[] = {peer->last_handle + 1, peer->last_handle + 2};
    for (size_t i = 0; i < COUNT(parts); i++)
        fresh_handle(peer, ROLE_VALUE);
    tiling.parts = parts;
    tiling.n_parts = COUNT(parts);
    tiling.rows = tiling.tile_rows = tiling.row_size = 8;
    tiling.tile_row_size = 5;
    REQUIRE(PEER_CALL(peer, VALUE_PARTITION, value_partition, &tiling) == 0);

    add_value(peer, NULL, 0);
    Phlwire__Alias alias = PHLWIRE__ALIAS__INIT;
    alias.parent = add_value(peer, "a", 32);
    alias.alias = fresh_handle(peer, ROLE_VALUE);
    alias.offset = alias.size = 16;
    alias.writable = true;
    REQUIRE(PEER_CALL(peer, VALUE_ALIAS, value_alias, &alias) == 0);

    Phlwire__Handle external = PHLWIRE__HANDLE__INIT;
    external.handle = fresh_handle(peer, ROLE_OUTCOME);
    REQUIRE(PEER_CALL(peer, EXTERNAL_NEW, external_new, &external) == 0);
}
