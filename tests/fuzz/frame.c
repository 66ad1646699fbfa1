/*
 * The frame decoder: any bytes, cut into pieces and with descriptors in between. A reader must find
 * in them what a plain split finds, as requests and as events, and then a session gets them.
 *
 * The input is the size of a piece, a byte of options and the stream.
 */
#include "tests/fuzz/peer.h"
#include "tests/fuzz/stage.h"

#include <endian.h>
#include <errno.h>
#include <glib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    WITH_DESCRIPTORS = 1 << 0,
    ONE_FRAME =
        1 << 1, /* the stream lacks its header, so that a mutation need not fix the length */
    FURNISHED = 1 << 2,
};

static GBytes *pack(const ProtobufCMessage *message)
{
    uint8_t *bytes = g_malloc(protobuf_c_message_get_packed_size(message) + 1);
    return g_bytes_new_take(bytes, protobuf_c_message_pack(message, bytes));
}

/* What frame_next() must return once all of `stream` has arrived. */
static int split_next(struct input *stream, const ProtobufCMessageDescriptor *type,
                      ProtobufCMessage **message)
{
    uint32_t size;
    if (stream->size < FRAME_HEADER)
        return 0;
    memcpy(&size, stream->bytes, sizeof size);
    size = le32toh(size);
    if (size > FRAME_MAX)
        return -EMSGSIZE;
    if (size > stream->size - FRAME_HEADER)
        return 0;
    input_take(stream, FRAME_HEADER);
    *message = protobuf_c_message_unpack(type, NULL, size, input_take(stream, size).bytes);
    return *message ? 1 : -EBADMSG;
}

/* Returns false at a frame that would end the session. */
static bool compare_frames(struct frame_reader *reader, struct input *arrived,
                           const ProtobufCMessageDescriptor *type)
{
    int found;
    do {
        ProtobufCMessage *got = NULL;
        ProtobufCMessage *expected = NULL;
        found = frame_next(reader, type, &got);
        int verdict = split_next(arrived, type, &expected);
        REQUIRE(found == verdict || (found == -ENOMEM && verdict != 0));
        if (found > 0) {
            g_autoptr(GBytes) left = pack(got);
            g_autoptr(GBytes) right = pack(expected);
            REQUIRE(g_bytes_equal(left, right));
        }
        frame_message_free(got);
        frame_message_free(expected);
    } while (found > 0);
    return found == 0;
}

static void decode(struct input stream, size_t piece_size, uint8_t options,
                   const ProtobufCMessageDescriptor *type)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    const int fds[] = {ends[0], ends[0], ends[0]};
    struct frame_reader reader = {0};
    struct input arrived = {stream.bytes, 0};
    do {
        struct input piece = input_take(&stream, piece_size);
        struct byte_queue queue = {.bytes = (uint8_t *)piece.bytes, .end = piece.size};
        size_t fd_count = options & WITH_DESCRIPTORS ? piece.bytes[0] % (COUNT(fds) + 1) : 0;
        REQUIRE(frame_send(&queue, ends[0], fds, fd_count) == (ssize_t)piece.size);
        REQUIRE(frame_receive(&reader, ends[1]) == (ssize_t)piece.size);
        arrived.size += piece.size;
        if (fd_count == 1)
            REQUIRE(close(frame_take_fd(&reader)) == 0);
    } while (compare_frames(&reader, &arrived, type) && stream.size > 0);
    frame_reader_deinit(&reader);
    close(ends[0]);
    close(ends[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    size_t piece_size = input_byte(&input);
    uint8_t options = input_byte(&input);
    if (input.size == 0)
        return 0;
    piece_size = MIN(MAX(piece_size * piece_size, input.size / 16 + 1), 16 << 10);
    g_autoptr(GByteArray) copy = g_byte_array_new();
    if (options & ONE_FRAME)
        g_byte_array_append(copy, (const void *)&(uint32_t){htole32(input.size)}, FRAME_HEADER);
    g_byte_array_append(copy, input.bytes, input.size);
    struct input stream = {copy->data, copy->len};

    stage_begin();
    decode(stream, piece_size, options, &phlwire__request__descriptor);
    decode(stream, piece_size, options, &phlwire__event__descriptor);
    struct peer peer;
    peer_init(&peer, false);
    if (options & FURNISHED)
        peer_furnish(&peer);
    while (stream.size > 0) {
        struct input piece = input_take(&stream, piece_size);
        peer_send(&peer, piece.bytes, piece.size, -1);
        stage_settle();
    }
    peer_deinit(&peer);
    stage_end();
    return 0;
}
