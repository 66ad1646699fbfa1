#include "proto/frame.h"

#include "proto/standard_fds.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 16 << 10,
    /* Two bytes of a packed list or a repeated message can decode into dozens. */
    DECODE_FACTOR = 32,
    DECODE_SLACK = 64 << 10,
    DECODE_MAX = 4 * FRAME_MAX,
    /* SCM_MAX_FD of unix(7). With less room, recvmsg() would close the rest, which can hang. */
    MESSAGE_FDS_MAX = 253,
};

union fd_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MESSAGE_FDS_MAX * sizeof(int))];
};

void byte_queue_deinit(struct byte_queue *queue)
{
    free(queue->bytes);
    *queue = (struct byte_queue){0};
}

static int reserve(struct byte_queue *queue, size_t more)
{
    if (queue->capacity - queue->end >= more)
        return 0;
    size_t size = byte_queue_size(queue);
    if (queue->start > 0) {
        memmove(queue->bytes, queue->bytes + queue->start, size);
        queue->start = 0;
        queue->end = size;
    }
    size_t capacity = 2 * size + more;
    if (capacity <= queue->capacity)
        return 0;
    uint8_t *bytes = realloc(queue->bytes, capacity);
    if (!bytes)
        return -ENOMEM;
    queue->bytes = bytes;
    queue->capacity = capacity;
    return 0;
}

static void consume(struct byte_queue *queue, size_t size)
{
    queue->start += size;
    if (queue->start < queue->end)
        return;
    queue->start = queue->end = 0;
    if (queue->capacity > QUEUE_IDLE_CAPACITY)
        byte_queue_deinit(queue);
}

int frame_append(struct byte_queue *output, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    if (size > FRAME_MAX)
        return -EMSGSIZE;
    if (reserve(output, FRAME_HEADER + size) < 0)
        return -ENOMEM;
    uint32_t header = htole32((uint32_t)size);
    memcpy(output->bytes + output->end, &header, FRAME_HEADER);
    protobuf_c_message_pack(message, output->bytes + output->end + FRAME_HEADER);
    output->end += FRAME_HEADER + size;
    return 0;
}

ssize_t frame_send(struct byte_queue *output, int socket, const int *fds, size_t fd_count)
{
    struct iovec bytes = {output->bytes + output->start, byte_queue_size(output)};
    struct msghdr message = {.msg_iov = &bytes, .msg_iovlen = 1};
    union fd_space space;
    if (fd_count > 0) {
        memset(&space, 0, sizeof space);
        message.msg_control = &space;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
        space.header.cmsg_level = SOL_SOCKET;
        space.header.cmsg_type = SCM_RIGHTS;
        space.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(CMSG_DATA(&space.header), fds, fd_count * sizeof(int));
    }
    ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0)
        return -errno;
    consume(output, (size_t)sent);
    return sent;
}

static void discard(struct frame_reader *reader, int fd)
{
    if (reader->discard)
        reader->discard(reader, fd);
    else
        close(fd);
}

void frame_close_fds(struct frame_reader *reader)
{
    while (reader->fd_count > 0)
        discard(reader, frame_take_fd(reader));
    reader->fds_lost = false;
}

void frame_reader_deinit(struct frame_reader *reader)
{
    frame_close_fds(reader);
    byte_queue_deinit(&reader->input);
}

static void keep_fds(struct frame_reader *reader, const struct cmsghdr *header)
{
    if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
        return;
    for (size_t i = 0; i < (header->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
        int fd;
        memcpy(&fd, CMSG_DATA(header) + i * sizeof fd, sizeof fd);
        if ((fd = fd_lift(fd)) < 0)
            reader->fds_lost = true;
        else if (reader->fd_count < FRAME_FDS_MAX)
            reader->fds[reader->fd_count++] = fd;
        else
            discard(reader, fd);
    }
}

ssize_t frame_receive(struct frame_reader *reader, int socket)
{
    struct byte_queue *input = &reader->input;
    if (reserve(input, READ_SIZE) < 0)
        return -ENOMEM;
    struct iovec bytes = {input->bytes + input->end, input->capacity - input->end};
    union fd_space space;
    struct msghdr message = {
        .msg_iov = &bytes,
        .msg_iovlen = 1,
        .msg_control = &space,
        .msg_controllen = sizeof space,
    };
    ssize_t got = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got < 0)
        return -errno;
    reader->fds_lost |= (message.msg_flags & MSG_CTRUNC) != 0;
    for (struct cmsghdr *h = CMSG_FIRSTHDR(&message); h; h = CMSG_NXTHDR(&message, h))
        keep_fds(reader, h);
    input->end += (size_t)got;
    return got;
}

int frame_take_fd(struct frame_reader *reader)
{
    if (reader->fd_count == 0)
        return reader->fds_lost ? -EMFILE : -EBADF;
    int fd = reader->fds[0];
    memmove(reader->fds, reader->fds + 1, --reader->fd_count * sizeof(int));
    return fd;
}

struct decode_limit {
    size_t left;
    bool is_exceeded;
};

static void *limited_alloc(void *context, size_t size)
{
    struct decode_limit *limit = context;
    void *memory = size <= limit->left ? malloc(size) : NULL;
    if (memory)
        limit->left -= size;
    else
        limit->is_exceeded = true;
    return memory;
}

static void limited_free(void *context, void *memory)
{
    (void)context;
    free(memory);
}

int frame_decode(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size,
                 ProtobufCMessage **message)
{
    struct decode_limit limit = {.left = DECODE_SLACK + DECODE_FACTOR * size};
    if (limit.left > DECODE_MAX)
        limit.left = DECODE_MAX;
    ProtobufCAllocator allocator = {limited_alloc, limited_free, &limit};
    *message = protobuf_c_message_unpack(type, &allocator, size, bytes);
    if (!*message)
        return limit.is_exceeded ? -ENOMEM : -EBADMSG;
    return 0;
}

int frame_next(struct frame_reader *reader, const ProtobufCMessageDescriptor *type,
               ProtobufCMessage **message)
{
    struct byte_queue *input = &reader->input;
    uint32_t header;
    if (byte_queue_size(input) < FRAME_HEADER)
        return 0;
    memcpy(&header, input->bytes + input->start, FRAME_HEADER);
    size_t size = le32toh(header);
    if (size > (reader->limit ? reader->limit : FRAME_MAX))
        return -EMSGSIZE;
    if (byte_queue_size(input) < FRAME_HEADER + size)
        return 0;

    int code = frame_decode(type, input->bytes + input->start + FRAME_HEADER, size, message);
    consume(input, FRAME_HEADER + size);
    return code < 0 ? code : 1;
}

void frame_message_free(ProtobufCMessage *message)
{
    if (message)
        protobuf_c_message_free_unpacked(message, NULL);
}
