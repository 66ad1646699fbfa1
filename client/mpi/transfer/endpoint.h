/*
 * The messages between ranks. A transfer consists of two control messages, the sender's offer and
 * the receiver's answer, and then the data. A receiver queues for the data just before it answers,
 * and a sender when the answer comes, so the two ends of a stream agree on the order.
 *
 * Only the engine's thread uses an endpoint.
 */
#pragma once

#include "client/mpi/base/error.h"

#include <stdbool.h>
#include <sys/queue.h>

/*
 * Whether the program asked for a transfer, or the library inferred it from a job's accesses. Each
 * category numbers its transfers separately.
 */
enum category {
    CATEGORY_EXPLICIT,
    CATEGORY_INFERRED,
    CATEGORIES,
};

/* How far a rank has come. */
struct position {
    uint64_t round; /* calls of phl_mpi_finish() */
    uint64_t step;  /* calls of the program */
    uint64_t hash;  /* a hash of those */
};

enum control_kind {
    CONTROL_OFFER,  /* a size or an error; a second offer withdraws the first */
    CONTROL_ANSWER, /* the bytes that the receiver now waits for, or its error */
    CONTROL_QUERY,  /* a transfer has waited long: will its other half come? */
    CONTROL_BREAK,
};

/* Flags of a control message. */
enum {
    CONTROL_SENDS = 1 << 0,       /* it comes from the transfer's sender */
    CONTROL_EPOCH_ERROR = 1 << 1, /* the offer is valid, and carries the epoch's error */
    CONTROL_NO_DATA = 1 << 2,     /* the buffer has no data, which differs from empty data */
};

struct control {
    uint16_t kind;
    uint16_t category;
    uint32_t flags;
    uint64_t number;
    uint64_t size;
    uint64_t rows; /* of an offer */
    struct position position;
    struct rank_error failure; /* its text is sent only up to the terminator */
};

struct endpoint {
    MPI_Comm communicator;
    STAILQ_HEAD(, pending_send) outgoing;
    _Atomic uint64_t sent;
};

void endpoint_init(struct endpoint *endpoint, MPI_Comm communicator);

/* Copies a control message and starts to send it. */
void endpoint_send_control(struct endpoint *endpoint, int to, const struct control *control);

/* Takes the next control message without waiting. Returns false if none has come. */
bool endpoint_receive_control(struct endpoint *endpoint, int *from, struct control *control);

/* These start to send or receive a chunk. It must not lie in the store: stream.h says why. */
MPI_Request endpoint_send_data(struct endpoint *endpoint, int to, const void *data, size_t size);
MPI_Request endpoint_receive_data(struct endpoint *endpoint, int from, void *data, size_t size);

/* Frees the control messages that have been delivered. Returns true if none is left. */
bool endpoint_reap(struct endpoint *endpoint);

/* Collective. Discards control messages until none is on its way to any rank. */
void endpoint_deinit(struct endpoint *endpoint);
