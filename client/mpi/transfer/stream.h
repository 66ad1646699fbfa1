/*
 * The data of transfers, copied between the store and private chunks that MPI sends and receives.
 *
 * MPI must never see the store. With RDMA it pins the pages of a buffer, for writing, and keeps
 * them for that address until this process unmaps it. The daemon replaces pages behind such
 * mappings, so a later transfer would use the old ones.
 *
 * There is one stream to and one from each rank. Both ends queue the same sizes in the same order
 * and cut them in the same way, so MPI's own order matches the chunks and one tag serves them all.
 * Only the engine's thread uses streams.
 */
#pragma once

#include "client/mpi/transfer/endpoint.h"

/* The bytes of one transfer. */
struct payload {
    char *data;
    size_t size;
    size_t row_size, stride;

    /* Only the stream writes these. */
    STAILQ_ENTRY(payload) link;
    size_t posted, done; /* bytes */
    bool withheld;       /* the sender had no data after all, and nothing was written */
};

struct streams {
    struct endpoint *endpoint;
    struct stream *all;
    TAILQ_HEAD(, stream) busy;
    STAILQ_HEAD(chunk_list, chunk) spare;
};

void streams_init(struct streams *streams, struct endpoint *endpoint, int ranks);

/*
 * Sends what is left, and frees the streams. Every rank must have received all that it waited for.
 */
void streams_deinit(struct streams *streams);

/* Queues a payload, which must not be empty. The caller keeps it alive until it is done. */
void streams_add(struct streams *streams, int peer, bool sends, struct payload *payload);

/* Sends empty chunks in place of `size` bytes that the peer waits for and cannot have. */
void streams_withhold(struct streams *streams, int peer, size_t size);

/* Does what can be done without waiting, and returns whether any data moved. */
bool streams_advance(struct streams *streams);

static inline bool streams_are_busy(const struct streams *streams)
{
    return !TAILQ_EMPTY(&streams->busy);
}

static inline bool payload_is_done(const struct payload *payload)
{
    return payload->done == payload->size;
}
