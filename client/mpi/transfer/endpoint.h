/*
 * The messages between ranks. A transfer takes the sender's offer, the receiver's answer and the
 * data. A receiver queues for the data just before it answers, and a sender when the answer comes,
 * so the two ends of a stream agree on the order.
 *
 * Only the engine's thread uses a mailbox.
 */
#pragma once

#include "client/mpi/base/error.h"

#include <stdbool.h>
#include <sys/queue.h>

/* Transfers are numbered apart in each lane. */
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
    CONTROL_OFFER,  /* a size or a fault; a second one withdraws the first */
    CONTROL_ANSWER, /* the bytes that the receiver now waits for, or its fault */
    CONTROL_QUERY,  /* a transfer has waited long: will its other half come? */
    CONTROL_BREAK,
};

/* Flags of a note. */
enum {
    CONTROL_SENDS = 1 << 0,       /* it comes from the transfer's sender */
    CONTROL_EPOCH_ERROR = 1 << 1, /* the offer stands, and its fault is that of the epoch */
    CONTROL_NO_DATA = 1 << 2, /* the offer is of a buffer without data, which is not an empty one */
};

struct control {
    uint16_t kind;
    uint16_t category;
    uint32_t flags;
    uint64_t number;
    uint64_t size;
    uint64_t rows; /* of an offer */
    struct position position;
    struct rank_error failure; /* sent as far as its terminator */
};

struct endpoint {
    MPI_Comm communicator;
    STAILQ_HEAD(, pending_send) outgoing;
    _Atomic uint64_t sent;
};

void endpoint_init(struct endpoint *endpoint, MPI_Comm communicator);

void endpoint_send_control(struct endpoint *endpoint, int to, const struct control *control);

/* Returns whether a note had come. */
bool endpoint_receive_control(struct endpoint *endpoint, int *from, struct control *control);

/* The memory is private to this process: see stream.h. */
MPI_Request endpoint_send_data(struct endpoint *endpoint, int to, const void *data, size_t size);
MPI_Request endpoint_receive_data(struct endpoint *endpoint, int from, void *data, size_t size);

/* Frees what has been delivered. Returns whether that was everything. */
bool endpoint_reap(struct endpoint *endpoint);

/* Collective. Discards notes until none is on its way to any rank. */
void endpoint_deinit(struct endpoint *endpoint);
