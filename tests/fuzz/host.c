/*
 * What a host sends: sessions submit and cancel jobs of a fenced plugin, whose host is a puppet
 * that says and writes anything. Each request must be answered. Once the input has ended and a
 * correct host has taken over, every job must end without being canceled, and nothing may be left.
 *
 * The input is a list of moves: a byte that picks one, and a clause for its details. Those of
 * mischief.c come first. A worker that lends its core plays the moves up to one that passes the
 * turn, or that is not the host's.
 */
#include "daemon/base/clock.h"
#include "tests/fuzz/clock.h"
#include "tests/fuzz/compose.h"
#include "tests/fuzz/mischief.h"
#include "tests/fuzz/puppet.h"
#include "tests/fuzz/stage.h"

enum {
    MOVE_PASS_TURN = MISCHIEF_MOVES,
    MOVE_KEEP_TURN, /* until the worker's deadline */
    MOVE_RUN_TASK,
    MOVE_SERVE,
    MOVE_WAIT,
    MOVE_HANG_UP, /* the second session */
    MOVE_REQUEST,
    MOVE_REQUEST_BY_RING,
    MOVE_SECOND_REQUEST,
    MOVE_SUBMIT, /* and all up to the next */
    MOVE_FLOOD = 0x3f,
    MOVES,
};

enum {
    RINGS = 1 << 0,
    TWO_SESSIONS = 1 << 1,
    CLAUSE_MAX = 127,
    FLOOD_MAX = 40,
    FLOODS_MAX = 2, /* in one input, since they are slow */
    ROUNDS_TO_END = 100,
};

struct client {
    struct peer peer;
    uint64_t external;
    bool is_connected;
};

static struct input script;
static struct client clients[2];
static unsigned floods;
static bool is_over;

static unsigned next_move(void)
{
    return script.size > 0 ? script.bytes[0] % MOVES : MOVES;
}

static struct input take_move(void)
{
    input_byte(&script);
    return input_clause(&script, CLAUSE_MAX);
}

void puppet_has_core(struct handoff *handoff, uint64_t deadline)
{
    puppet_admit();
    while (is_over && puppet.held_count > 0) {
        puppet_finish(0);
        puppet_admit();
    }
    for (unsigned which; (which = next_move()) < MISCHIEF_MOVES;)
        mischief_move(which, take_move());

    unsigned which = next_move();
    struct input details = which <= MOVE_KEEP_TURN ? take_move() : (struct input){0};
    uint64_t now = now_ns();
    if (which != MOVE_KEEP_TURN)
        handoff->word = HANDOFF_IDLE + (uint32_t)input_number(&details);
    else if (deadline > now)
        clock_skip(deadline - now);
}

/* It stops for the next one, or keeps the worker waiting. */
void puppet_has_permit(struct handoff *permit, uint64_t deadline)
{
    uint64_t now = now_ns();
    if (next_move() == MOVE_KEEP_TURN) {
        take_move();
        permit->word = HANDOFF_IDLE;
    } else if (deadline > now) {
        clock_skip(deadline - now);
    }
}

static void wait_a_second(void)
{
    clock_skip(NS_PER_SECOND);
}

/* None of these makes anything that a job could wait for without end. */
static bool may_request(unsigned body)
{
    switch (body) {
    case PHLWIRE__REQUEST__BODY_SUBMIT:
    case PHLWIRE__REQUEST__BODY_TAKE_ERROR:
    case PHLWIRE__REQUEST__BODY_CANCEL:
    case PHLWIRE__REQUEST__BODY_OUTCOME_ID:
    case PHLWIRE__REQUEST__BODY_OUTCOME_OPEN:
    case PHLWIRE__REQUEST__BODY_OUTCOME_STATE:
    case PHLWIRE__REQUEST__BODY_VALUE_NEW:
    case PHLWIRE__REQUEST__BODY_VALUE_COPY:
    case PHLWIRE__REQUEST__BODY_VALUE_ASSIGN:
    case PHLWIRE__REQUEST__BODY_VALUE_ALIAS:
    case PHLWIRE__REQUEST__BODY_VALUE_PARTITION:
    case PHLWIRE__REQUEST__BODY_VALUE_MERGE:
        return true;
    default: /* those that look at the daemon, pause it or trace it */
        return body >= PHLWIRE__REQUEST__BODY_STATUS && body <= PHLWIRE__REQUEST__BODY_TRACE_STOP;
    }
}

static void request(struct client *client, unsigned body, bool by_ring, struct input *input)
{
    struct peer *peer = &client->peer;
    Phlwire__Request *request =
        client->is_connected && may_request(body) ? compose_request(peer, body, input) : NULL;
    if (!request)
        return;
    if (body == PHLWIRE__REQUEST__BODY_VALUE_NEW)
        request->value_new->buffer = 0;
    if (!by_ring || !compose_record(peer, request))
        peer_call(peer, request, -1);
    frame_message_free(&request->base);
}

/* One submit, again and again. With large arguments, that fills the window. */
static void flood(struct input *input)
{
    unsigned count = floods++ < FLOODS_MAX ? input_byte(input) % (FLOOD_MAX + 1) : 0;
    while (count-- > 0)
        request(&clients[0], PHLWIRE__REQUEST__BODY_SUBMIT, false,
                &(struct input){input->bytes, input->size});
}

static void hang_up(struct client *client)
{
    if (client->is_connected)
        peer_deinit(&client->peer);
    client->is_connected = false;
}

static void move(unsigned which, struct input input)
{
    if (which < MISCHIEF_MOVES) {
        mischief_move(which, input);
    } else if (which == MOVE_PASS_TURN) {
        if (puppet.memory) /* from a thread that has overstayed */
            puppet.memory->threads[0].handoff.word = HANDOFF_IDLE + (uint32_t)input_number(&input);
    } else if (which <= MOVE_RUN_TASK) {
        if (!stage_step(input_byte(&input) % 2) && !stage_poll())
            stage_rest();
    } else if (which == MOVE_SERVE) {
        stage_serve();
    } else if (which == MOVE_WAIT) {
        clock_skip(input_byte(&input) * NS_PER_SECOND / 16);
        stage_serve();
    } else if (which == MOVE_HANG_UP) {
        hang_up(&clients[1]);
    } else if (which == MOVE_FLOOD) {
        flood(&input);
    } else {
        unsigned body = which < MOVE_SUBMIT ? input_byte(&input) : PHLWIRE__REQUEST__BODY_SUBMIT;
        request(&clients[which == MOVE_SECOND_REQUEST], body, which == MOVE_REQUEST_BY_RING,
                &input);
    }
}

static void join(struct client *client, uint8_t setting)
{
    peer_greet(&client->peer, setting & RINGS);
    client->is_connected = true;
}

static bool fill_in(struct client *client)
{
    if (!peer_find_kernels(&client->peer))
        return false;
    peer_furnish(&client->peer);
    client->external = client->peer.last_handle;
    stage_settle();
    return true;
}

/* False if the host's manifest lacks the kernels. */
static bool set_up(uint8_t setting)
{
    join(&clients[0], setting);
    if (setting & TWO_SESSIONS)
        join(&clients[1], setting);
    return peer_load_plugin(&clients[0].peer, 0) == 0 && fill_in(&clients[0]) &&
           (!clients[1].is_connected || fill_in(&clients[1]));
}

/* Takes away all that jobs may rightly wait for, and has a correct host run them. */
static void run_to_the_end(struct peer *janitor)
{
    Phlwire__Empty empty = PHLWIRE__EMPTY__INIT;
    Phlwire__Complete complete = PHLWIRE__COMPLETE__INIT;
    REQUIRE(PEER_CALL(janitor, RESUME, resume, &empty) == 0);
    for (struct client *client = clients; client < clients + COUNT(clients); client++) {
        complete.handle = client->external;
        if (client->is_connected)
            PEER_CALL(&client->peer, COMPLETE, complete, &complete);
    }
    for (int round = 0; stage_settle(), stage_unfinished_jobs() > 0; round++) {
        REQUIRE(round < ROUNDS_TO_END);
        wait_a_second();
        stage_serve();
    }
    REQUIRE(!puppet.memory || !puppet_is_killed());
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct peer janitor;
    script = (struct input){bytes, size};
    floods = 0;
    is_over = false;
    memset(clients, 0, sizeof clients);
    stage_begin();
    stage_wait_with(wait_a_second);
    peer_forget_ids();
    mischief_begin(&clients[0].peer);

    uint8_t setting = input_byte(&script);
    for (unsigned which; (which = next_move()) < MISCHIEF_MOVES;)
        mischief_move(which, take_move());
    if (set_up(setting))
        for (unsigned which; (which = next_move()) < MOVES;)
            move(which, take_move());

    script.size = 0;
    mischief_begin(&clients[0].peer);
    if (puppet.memory)
        puppet_exit();
    stage_serve();
    is_over = true;
    peer_greet(&janitor, false);
    run_to_the_end(&janitor);
    stage_unload_plugins();
    peer_deinit(&janitor);
    hang_up(&clients[0]);
    hang_up(&clients[1]);
    stage_end();
    return 0;
}
