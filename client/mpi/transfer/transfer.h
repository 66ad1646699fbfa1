/*
 * One half of a transfer: a buffer, the control messages about it, and the data.
 *
 * A half is settled when it has released its buffer and completed its outcome. It is finished when
 * it has also exchanged control messages with the other half, so one that fails early still keeps
 * its number. The caller's thread makes it, and from then on only the engine's thread uses it.
 *
 * A client that holds a buffer can fail its epoch, but not cancel it. So a receive enrolls a second
 * access right behind the first, the cancel guard. That turns the failure into a cancel, or else is
 * withdrawn.
 *
 * A transfer with a modifier serves readers that run even if the epoch is bad. It carries what such
 * a reader would get on the sender's rank, and also the epoch's error. It fails only if that reader
 * would be denied, or if the bytes cannot be delivered.
 */
#pragma once

#include "client/mpi/base/observer.h"
#include "client/mpi/transfer/stream.h"

/* What the transfers of a rank have in common. */
struct transfer_context {
    phl_connection *connection;
    int rank;
    phl_kernel noop;
    struct endpoint endpoint;
    struct streams streams;
    _Atomic uint64_t values[2], bytes[2]; /* received, and sent */
};

struct route {
    enum category category;
    bool sends;
    int peer;
};

struct transfer {
    TAILQ_ENTRY(transfer) link;
    struct transfer_context *context;
    struct route route;
    uint64_t number; /* on its route */
    uint64_t key;    /* in the engine's table */
    struct position position;

    phl_buffer buffer, cancel_guard;
    struct observer grant;
    phl_buffer probe; /* of a send with a modifier: a plain read, to learn the epoch's state */
    struct observer probe_grant;
    struct observer external; /* if the caller wanted an outcome */
    size_t rows, row_size;    /* the only shape that it may receive, or 0 */
    uint64_t size;
    uint64_t rows_sent;
    struct rank_error *failure;     /* the first, or NULL */
    struct rank_error *epoch_error; /* with a modifier, the epoch's error or cancel, or NULL */
    struct rank_error *unreported;  /* one that phl_finish() will not report, or NULL */
    struct payload payload;

    bool no_data; /* with a modifier, the buffer was granted without data */
    bool has_sent, has_received, moving, settled;
};

/*
 * Makes a transfer and enrolls it in the value's queue. `modifier` is 0, PHL_MAYBE or PHL_RECOVER.
 * The caller owns *transfer, and *outcome unless `outcome` is NULL. Returns 0 or a negative errno.
 */
int transfer_new(struct transfer_context *context, struct route route, phl_value value,
                 uint32_t modifier, phl_outcome *outcome, struct transfer **transfer);
void transfer_free(struct transfer *transfer);

/* Handles the other half's offer or answer. */
void transfer_handle_control(struct transfer *transfer, const struct control *control);

/* Does what can be done without waiting, and returns whether it made progress. */
bool transfer_advance(struct transfer *transfer);

/* Fails the transfer without waiting for the other half. It does nothing while data is moving. */
void transfer_abandon(struct transfer *transfer, const struct rank_error *failure);

/* Asks the peer whether the other half will ever come. */
void transfer_query(struct transfer *transfer);

static inline bool transfer_is_finished(const struct transfer *transfer)
{
    return transfer->settled && !transfer->cancel_guard.bits && transfer->has_sent &&
           transfer->has_received;
}

/*
 * Opens a second handle on an outcome, which can cancel it but not complete it. The caller frees
 * it.
 */
int outcome_duplicate(phl_connection *connection, phl_outcome outcome, phl_outcome *duplicate);
