/*
 * Request handling: two sessions send well-formed requests with any contents, while jobs run a step
 * at a time between them. Each request must be answered, and nothing may be left at the end.
 *
 * The input is a list of moves: a byte of manners, the number of a request, and a clause that fills
 * in its fields. The number 0 lowers a limit, and any other that is no request's lets jobs run.
 */
#include "tests/fuzz/compose.h"
#include "tests/fuzz/stage.h"

#include <phalanstery/client.h>

#include <sys/mman.h>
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
    SUBMIT_FROM =
        96, /* numbers that the schema does not reach, for the request that matters most */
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

static void send_request(struct peer *peer, Phlwire__Request *request, uint8_t manners,
                         struct input *input)
{
    if ((manners & BY_RING) && compose_record(peer, request))
        return;
    bool loads = request->body_case == PHLWIRE__REQUEST__BODY_PLUGIN_LOAD;
    int fd = loads ? choose_file(request->plugin_load, input) : -1;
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
    Phlwire__Request *request =
        compose_request(peer, body < SUBMIT_FROM ? body : PHLWIRE__REQUEST__BODY_SUBMIT, input);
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
