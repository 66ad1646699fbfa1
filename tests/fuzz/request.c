/*
 * Request handling: two sessions send well-formed requests with any contents, while jobs run a step
 * at a time between them. Each request must be answered, and nothing may be left at the end.
 *
 * The input is a list of moves: a byte of manners, the number of a request, and a clause that fills
 * in its fields. The number 0 lowers a limit, 1 submits a transfer, and any other that is no
 * request's lets jobs run.
 */
#include "tests/fuzz/compose.h"
#include "tests/fuzz/stage.h"

#include <phalanstery/client.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SECOND_PEER = 1 << 0,
    BY_RING = 1 << 1,
    THEN_STEP = 1 << 2,
    THEN_SETTLE = 1 << 3,
    NO_SERIAL = 3 << 4,
    THEN_HANG_UP = 0xf0,
};

enum {
    BODY_NUMBERS = 128,
    SUBMIT_FROM = 104, /* numbers beyond the schema's, for the request that matters most */
    TRANSFER = 1,      /* the number of a field of Request that is no body */
};

/* The plugin, its first bytes alone, or no file. Damaged code would crash as any trusted code. */
static int choose_file(Phlwire__PluginLoad *load, struct input *input)
{
    uint8_t choice = input_byte(input);
    if (choice < 64)
        return -1;
    load->flags |= PHL_TRUSTED; /* a host would be a second process */
    int plugin = peer_open_plugin();
    if (choice == UINT8_MAX)
        return plugin;
    char start[UINT8_MAX * 4];
    size_t size = (choice - 64U) * 4;
    int stump = memfd_create("stump", MFD_CLOEXEC);
    REQUIRE(read(plugin, start, size) == (ssize_t)size);
    REQUIRE(write(stump, start, size) == (ssize_t)size);
    close(plugin);
    return stump;
}

/* Nothing, a folder, a full device, a regular file, or a socket whose peer has said all. */
static int choose_data(struct input *input)
{
    static const char text[] = "a few bytes to read";
    int ends[2];
    switch (input_byte(input) % 5) {
    case 0:
        ends[0] = memfd_create("data", MFD_CLOEXEC);
        REQUIRE(pwrite(ends[0], text, sizeof text, 0) == sizeof text);
        return ends[0];
    case 1:
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
        REQUIRE(write(ends[1], text, sizeof text) == sizeof text);
        close(ends[1]);
        return ends[0];
    case 2:
        return open("/dev/full", O_RDWR | O_CLOEXEC);
    case 3:
        return open("/", O_RDONLY | O_CLOEXEC);
    default:
        return -1;
    }
}

static void send_request(struct peer *peer, Phlwire__Request *request, uint8_t manners,
                         struct input *input)
{
    if ((manners & BY_RING) && compose_record(peer, request))
        return;
    bool opens = request->body_case == PHLWIRE__REQUEST__BODY_FILE_FROM;
    int fd = opens ? choose_data(input) : -1;
    if (request->body_case == PHLWIRE__REQUEST__BODY_PLUGIN_LOAD)
        fd = choose_file(request->plugin_load, input);
    if ((manners & NO_SERIAL) == NO_SERIAL)
        peer_request(peer, request, fd);
    else
        peer_call(peer, request, fd);
    if (fd >= 0)
        close(fd);
}

static void squeeze(struct input *input)
{
    unsigned which = input_byte(input);
    stage_squeeze(which, input_byte(input));
}

static void move(struct peer *peer, uint8_t manners, unsigned body, struct input *input)
{
    if (body >= SUBMIT_FROM)
        body = PHLWIRE__REQUEST__BODY_SUBMIT;
    Phlwire__Request *request =
        body == TRANSFER ? compose_transfer(peer, input) : compose_request(peer, body, input);
    if (request)
        send_request(peer, request, manners, input);
    else if (body == 0)
        squeeze(input);
    else if (!stage_step(body % 2) && !stage_poll())
        stage_rest();
    frame_message_free((ProtobufCMessage *)request);
    if (manners & THEN_SETTLE)
        stage_settle();
    else if (manners & THEN_STEP)
        stage_step(false);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    struct peer peers[2];
    bool connected[2] = {true, false};
    stage_begin();
    peer_forget_ids();
    uint8_t setting = input_byte(&input);
    peer_init(&peers[0], setting & 1);
    if (setting & 2)
        peer_furnish(&peers[0]);
    while (input.size > 0) {
        uint8_t manners = input_byte(&input);
        unsigned body = input_byte(&input) % BODY_NUMBERS;
        struct input clause = input_clause(&input, 63);
        size_t who = manners & SECOND_PEER;
        if (!connected[who])
            peer_init(&peers[who], manners & BY_RING);
        move(&peers[who], manners, body, &clause);
        connected[who] = (manners & THEN_HANG_UP) != THEN_HANG_UP;
        if (!connected[who])
            peer_deinit(&peers[who]);
    }
    for (size_t who = 0; who < COUNT(peers); who++)
        if (connected[who])
            peer_deinit(&peers[who]);
    stage_end();
    return 0;
}
