/*
 * The ring decoder: a session writes records, damages them and the rest of its shared memory, and
 * has them admitted by each of the ways that there are. A session that did no damage must live on.
 *
 * The input is a list of moves: a byte that picks one, and a clause for its details.
 */
#include "tests/fuzz/compose.h"
#include "tests/fuzz/stage.h"

struct writer {
    struct peer peer;
    bool honest;
};

static void append_request(struct writer *writer, unsigned body, struct input *input)
{
    Phlwire__Request *request = compose_request(&writer->peer, body, input);
    uint64_t before = writer->peer.tail;
    compose_record(&writer->peer, request);
    writer->honest &= writer->peer.tail - before <= RING_RECORD_MAX;
    frame_message_free(&request->base);
}

/* Pads up to a little before the end of the ring, or up to the end. */
static void skip_ahead(struct peer *peer, struct input *input)
{
    uint32_t left = RING_BYTES - peer->tail % RING_BYTES;
    uint32_t spared = 8U * input_byte(input);
    struct record_header pad = {left > spared ? left - spared : left, RECORD_PAD};
    if (peer_append(peer, &pad, sizeof pad))
        atomic_store(&peer->shared->tail, peer->tail += pad.size - sizeof pad);
}

/* A header of the right length in front of any bytes. */
static void append_framed(struct peer *peer, struct input *input)
{
    uint64_t words[32] = {0};
    struct record_header header = {.type = input_byte(input) % 12};
    header.size = sizeof header + (input->size + 7) / 8 * 8;
    memcpy(words, &header, sizeof header);
    memcpy(words + 1, input->bytes, input->size);
    peer_append(peer, words, header.size);
}

static void damage(struct peer *peer, unsigned how, struct input *input)
{
    struct session_memory *shared = peer->shared;
    uint64_t where = input_number(input);
    switch (how) {
    case 0:
        peer_append(peer, input->bytes, input->size);
        break;
    case 1:
        append_framed(peer, input);
        break;
    case 2:
        shared->ring[(peer->tail - 1 - where) % RING_BYTES] ^= input_byte(input);
        break;
    case 3:
        atomic_store(&shared->tail, peer->tail += where);
        break;
    case 4:
        memcpy(&shared->slots[where % 32], input->bytes, input->size);
        break;
    case 6:
        atomic_store(&shared->credit, credit_pack((struct credit_amount){
                                          (uint32_t)where, (uint32_t)input_number(input)}));
        break;
    default:
        atomic_store(&shared->head, where);
        atomic_store(&shared->finished, where);
        atomic_store(&shared->polled, input_byte(input));
    }
}

/* With no details, the request follows the ring's tail. */
static void follow(struct writer *writer, unsigned body, struct input *input)
{
    Phlwire__Request *request = compose_request(&writer->peer, body, input);
    if (input->size > 0) {
        request->ring_position = writer->peer.tail - input_number(input);
        writer->honest &= request->ring_position <= writer->peer.tail;
    }
    peer_call(&writer->peer, request, -1);
    frame_message_free(&request->base);
}

static void move(struct writer *writer, unsigned which, struct input *input)
{
    static const unsigned records[] = {PHLWIRE__REQUEST__BODY_SUBMIT, PHLWIRE__REQUEST__BODY_SUBMIT,
                                       PHLWIRE__REQUEST__BODY_ACQUIRE,
                                       PHLWIRE__REQUEST__BODY_RELEASE};
    static const unsigned on_credit[] = {
        PHLWIRE__REQUEST__BODY_VALUE_NEW, PHLWIRE__REQUEST__BODY_VALUE_ALIAS,
        PHLWIRE__REQUEST__BODY_VALUE_COPY, PHLWIRE__REQUEST__BODY_COMBINE,
        PHLWIRE__REQUEST__BODY_EXTERNAL_NEW};
    struct peer *peer = &writer->peer;
    if (which < 4) {
        append_request(writer, records[which], input);
    } else if (which < 6) {
        follow(writer, which == 4 ? PHLWIRE__REQUEST__BODY_DOORBELL : PHLWIRE__REQUEST__BODY_FLUSH,
               input);
    } else if (which == 6) {
        skip_ahead(peer, input);
    } else if (which == 7) {
        uint64_t handle = peer_old_handle(peer, ROLES, input);
        atomic_store(&peer->shared->slots[handle % RING_SLOTS].armed, handle);
    } else if (which == 8) {
        stage_settle();
    } else if (which == 9) {
        if (input->size > 0 || !stage_poll())
            stage_rest();
    } else if (which < 17) {
        writer->honest = false;
        damage(peer, which - 10, input);
    } else if (which < 22) {
        append_request(writer, on_credit[which - 17], input);
    } else if (which == 22) {
        /* It asks for credit, and one that finds no room has the credit revoked. */
        Phlwire__Request *request = compose_request(peer, PHLWIRE__REQUEST__BODY_VALUE_NEW, input);
        peer_call(peer, request, -1);
        frame_message_free(&request->base);
    } else {
        stage_revoke_credit();
    }
    writer->honest &= peer->tail - atomic_load(&peer->shared->head) <= RING_BYTES;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    struct writer writer = {.honest = true};
    stage_begin();
    peer_init(&writer.peer, true);
    if (input_byte(&input) % 2)
        peer_furnish(&writer.peer);
    while (input.size > 0) {
        unsigned which = input_byte(&input) % 24;
        struct input clause = input_clause(&input, 63);
        move(&writer, which, &clause);
    }
    if (writer.honest) {
        follow(&writer, PHLWIRE__REQUEST__BODY_FLUSH, &input);
        REQUIRE(writer.peer.ended ? stage_lacked_room_for_a_guard()
                                  : atomic_load(&writer.peer.shared->head) == writer.peer.tail);
    }
    peer_deinit(&writer.peer);
    stage_end();
    return 0;
}
