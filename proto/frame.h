/*
 * Frames on the socket: a 32-bit little-endian length, then that many bytes of one message.
 * Descriptors travel with the first byte of their frame. Both ends use this code.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

enum {
    PROTOCOL_OLDEST = 1,    /* also the newest that has been released */
    PROTOCOL_CREDIT = 2,    /* the first version with credit, and the records that spend it */
    PROTOCOL_LAUNCHER = 2,  /* the first version in which a client starts a launcher */
    PROTOCOL_SYNC = 3,      /* the first version with the transfers that sync and flush */
    PROTOCOL_UNSTARTED = 3, /* the first version with a cancel that leaves a started job alone */
    PROTOCOL_VERSION = 3,
    FRAME_HEADER = 4,
    FRAME_MAX = 32 << 20,
    QUEUE_IDLE_CAPACITY = 256 << 10, /* an empty queue frees a buffer that is larger */
    FRAME_FDS_MAX = 4,               /* descriptors that are received and not yet taken */
};

/* A first-in, first-out buffer of bytes. All zeros is an empty queue. */
struct byte_queue {
    uint8_t *bytes;
    size_t start, end, capacity;
};

static inline size_t byte_queue_size(const struct byte_queue *queue)
{
    return queue->end - queue->start;
}

void byte_queue_deinit(struct byte_queue *queue);

/* Queues a frame. Returns 0, -EMSGSIZE past FRAME_MAX, or -ENOMEM. */
int frame_append(struct byte_queue *output, const ProtobufCMessage *message);

/*
 * Sends as much as the socket takes without waiting, with the descriptors on the first byte.
 * Returns how many bytes that was, or a negative errno: -EAGAIN if it took none. The caller keeps
 * the descriptors.
 */
ssize_t frame_send(struct byte_queue *output, int socket, const int *fds, size_t fd_count);

/* All zeros is an empty reader. */
struct frame_reader {
    struct byte_queue input;
    int fds[FRAME_FDS_MAX];
    size_t fd_count;
    bool fds_lost; /* some were sent for which this process had no room */
    size_t limit;  /* on a frame's length; 0 for FRAME_MAX */
    void (*discard)(struct frame_reader *reader, int fd); /* replaces close(), unless NULL */
};

/* Both of these discard the descriptors that nobody has taken. */
void frame_close_fds(struct frame_reader *reader);
void frame_reader_deinit(struct frame_reader *reader);

/* Reads once without waiting. Returns the bytes read, 0 at the end, or a negative errno. */
ssize_t frame_receive(struct frame_reader *reader, int socket);

/*
 * Returns the oldest descriptor received, which the caller then owns. If there is none, it returns
 * -EMFILE if any was lost, and otherwise -EBADF.
 */
int frame_take_fd(struct frame_reader *reader);

/*
 * Decodes the next whole frame and returns 1, or returns 0 if there is none yet. It fails with
 * -EMSGSIZE for a length past the limit, -EBADMSG for bytes that are no such message, and -ENOMEM
 * for a message that takes more memory than any valid one of its length.
 */
int frame_next(struct frame_reader *reader, const ProtobufCMessageDescriptor *type,
               ProtobufCMessage **message);

/* Decodes bytes that are in no frame. Returns 0, or -EBADMSG or -ENOMEM as frame_next() does. */
int frame_decode(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size,
                 ProtobufCMessage **message);

/* Frees a message from frame_next() or frame_decode(). Accepts NULL. */
void frame_message_free(ProtobufCMessage *message);

/* Borrows a string, which may be NULL, as a `bytes` field. */
static inline ProtobufCBinaryData wire_text(const char *text)
{
    return (ProtobufCBinaryData){text ? strlen(text) : 0, (uint8_t *)text};
}
