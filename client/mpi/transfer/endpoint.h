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
enum lane {
    LANE_EXPLICIT,
    LANE_INFERRED,
    LANES,
};

/* How far a rank has come. */
struct position {
    uint64_t round; /* calls of phl_mpi_finish() */
    uint64_t step;  /* calls of the program */
    uint64_t print; /* a hash of those */
};

enum note_kind {
    NOTE_OFFER,  /* a size or a fault; a second one withdraws the first */
    NOTE_ANSWER, /* the bytes that the receiver now waits for, or its fault */
    NOTE_QUERY,  /* a transfer has waited long: will its other half come? */
    NOTE_BREAK,
};

/* Flags of a note. */
enum {
    NOTE_SENDS = 1 << 0,   /* it comes from the transfer's sender */
    NOTE_MARKED = 1 << 1,  /* the offer stands, and its fault is that of the epoch */
    NOTE_NO_DATA = 1 << 2, /* the offer is of a buffer without data, which is not an empty one */
};

struct note {
    uint16_t kind;
    uint16_t lane;
    uint32_t flags;
    uint64_t number;
    uint64_t size;
    uint64_t rows; /* of an offer */
    struct position position;
    struct fault fault; /* sent as far as its terminator */
};

struct mailbox {
    MPI_Comm communicator;
    STAILQ_HEAD(, letter) outgoing;
    _Atomic uint64_t sent;
};

void mailbox_init(struct mailbox *mailbox, MPI_Comm communicator);

void mail_send(struct mailbox *mailbox, int to, const struct note *note);

/* Returns whether a note had come. */
bool mail_receive(struct mailbox *mailbox, int *from, struct note *note);

/* The memory is private to this process: see stream.h. */
MPI_Request mail_send_data(struct mailbox *mailbox, int to, const void *data, size_t size);
MPI_Request mail_receive_data(struct mailbox *mailbox, int from, void *data, size_t size);

/* Frees what has been delivered. Returns whether that was everything. */
bool mailbox_sweep(struct mailbox *mailbox);

/* Collective. Discards notes until none is on its way to any rank. */
void mailbox_deinit(struct mailbox *mailbox);
