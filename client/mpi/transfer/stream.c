#include "client/mpi/transfer/stream.h"

#include <glib.h>
#include <string.h>

enum {
    CHUNK_SIZE = 256 << 10, /* stays in the cache between our copy and MPI's */
    DEPTH = 4,              /* chunks that a stream has under way */
    BATCH = 64,             /* chunks that it may finish before other work has its turn */
    COPYING_US = 4, /* an MPI_Test() that takes this long has moved data, and more may be ready */
};

struct chunk {
    STAILQ_ENTRY(chunk) link;
    MPI_Request request;
    size_t size;
    char bytes[CHUNK_SIZE];
};

struct stream {
    TAILQ_ENTRY(stream) link;
    int peer;
    bool sends;
    STAILQ_HEAD(, payload) payloads; /* that are not done */
    struct payload *next;            /* the first that is not all posted, or NULL */
    struct chunk_list chunks;        /* the oldest belongs to the first payload */
    size_t chunk_count;
};

void streams_init(struct streams *streams, struct endpoint *endpoint, int ranks)
{
    streams->endpoint = endpoint;
    streams->all = g_new(struct stream, 2 * (size_t)ranks);
    for (int i = 0; i < 2 * ranks; i++) {
        struct stream *stream = &streams->all[i];
        *stream = (struct stream){.peer = i / 2, .sends = i % 2};
        STAILQ_INIT(&stream->payloads);
        STAILQ_INIT(&stream->chunks);
    }
    TAILQ_INIT(&streams->busy);
    STAILQ_INIT(&streams->spare);
}

void streams_deinit(struct streams *streams)
{
    while (streams_are_busy(streams))
        (void)streams_advance(streams);
    for (struct chunk *next, *chunk = STAILQ_FIRST(&streams->spare); chunk; chunk = next) {
        next = STAILQ_NEXT(chunk, link);
        g_free(chunk);
    }
    g_free(streams->all);
}

void streams_add(struct streams *streams, int peer, bool sends, struct payload *payload)
{
    struct stream *stream = &streams->all[2 * peer + sends];
    if (STAILQ_EMPTY(&stream->payloads))
        TAILQ_INSERT_TAIL(&streams->busy, stream, link);
    STAILQ_INSERT_TAIL(&stream->payloads, payload, link);
    if (!stream->next)
        stream->next = payload;
}

/* Such a payload has no data, and is the stream's to free. */
void streams_withhold(struct streams *streams, int peer, size_t size)
{
    struct payload *payload = g_new(struct payload, 1);
    *payload = (struct payload){.size = size};
    streams_add(streams, peer, true, payload);
}

/* Copies into or out of the chunk, which begins at `offset` of the rows laid end to end. */
static void copy(const struct payload *payload, size_t offset, struct chunk *chunk, bool packs)
{
    size_t row = offset / payload->row_size, column = offset % payload->row_size;
    for (size_t done = 0, run; done < chunk->size; done += run, row++, column = 0) {
        char *stored = payload->data + row * payload->stride + column;
        run = MIN(chunk->size - done, payload->row_size - column);
        if (packs)
            memcpy(chunk->bytes + done, stored, run);
        else
            memcpy(stored, chunk->bytes + done, run);
    }
}

static struct chunk *take_chunk(struct streams *streams)
{
    struct chunk *chunk = STAILQ_FIRST(&streams->spare);
    if (!chunk)
        return g_new(struct chunk, 1);
    STAILQ_REMOVE_HEAD(&streams->spare, link);
    return chunk;
}

static void post_chunk(struct streams *streams, struct stream *stream)
{
    struct payload *payload = stream->next;
    struct chunk *chunk = take_chunk(streams);
    chunk->size = MIN(payload->size - payload->posted, CHUNK_SIZE);
    if (stream->sends && payload->data)
        copy(payload, payload->posted, chunk, true);
    size_t size = payload->data ? chunk->size : 0;
    chunk->request =
        stream->sends ? endpoint_send_data(streams->endpoint, stream->peer, chunk->bytes, size)
                      : endpoint_receive_data(streams->endpoint, stream->peer, chunk->bytes, size);
    STAILQ_INSERT_TAIL(&stream->chunks, chunk, link);
    stream->chunk_count++;
    payload->posted += chunk->size;
    if (payload->posted == payload->size)
        stream->next = STAILQ_NEXT(payload, link);
}

/* Returns whether the oldest chunk was complete. */
static bool finish_chunk(struct streams *streams, struct stream *stream)
{
    struct chunk *chunk = STAILQ_FIRST(&stream->chunks);
    int complete, count;
    MPI_Status status;
    MPI_Test(&chunk->request, &complete, &status);
    if (!complete)
        return false;
    struct payload *payload = STAILQ_FIRST(&stream->payloads);
    if (!stream->sends) {
        MPI_Get_count(&status, MPI_BYTE, &count);
        if ((size_t)count == chunk->size)
            copy(payload, payload->done, chunk, false);
        else
            payload->withheld = true;
    }
    payload->done += chunk->size;
    STAILQ_REMOVE_HEAD(&stream->chunks, link);
    stream->chunk_count--;
    STAILQ_INSERT_HEAD(&streams->spare, chunk, link);
    if (payload_is_done(payload)) {
        STAILQ_REMOVE_HEAD(&stream->payloads, link);
        if (!payload->data)
            g_free(payload);
    }
    return true;
}

static bool advance(struct streams *streams, struct stream *stream)
{
    gint64 start = g_get_monotonic_time();
    int finished = 0;
    for (; finished < BATCH && !STAILQ_EMPTY(&stream->payloads); finished++) {
        while (stream->next && stream->chunk_count < DEPTH)
            post_chunk(streams, stream);
        if (!finish_chunk(streams, stream))
            break;
    }
    return finished > 0 || g_get_monotonic_time() - start >= COPYING_US;
}

bool streams_advance(struct streams *streams)
{
    bool moved = false;
    for (struct stream *next, *stream = TAILQ_FIRST(&streams->busy); stream; stream = next) {
        next = TAILQ_NEXT(stream, link);
        moved |= advance(streams, stream);
        if (STAILQ_EMPTY(&stream->payloads))
            TAILQ_REMOVE(&streams->busy, stream, link);
    }
    return moved;
}
