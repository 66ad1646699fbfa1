/*
 * One half of a transfer: a buffer, the notes that go with it and the data.
 *
 * A half is settled when it has let go of its buffer and completed its outcome. It is over when it
 * has also exchanged notes with the other half, so one that fails early still keeps its number.
 * The caller's thread makes it, and from then on it belongs to the engine's.
 *
 * A client that holds a buffer can fail its epoch but not cancel it. So a receive enrolls a second
 * access right behind, the seal, which turns that failure into a cancel or else is withdrawn.
 *
 * A transfer with a modifier serves readers that run on a bad epoch. It carries what such a reader
 * would get on the sender's rank, and the epoch's error besides. It fails only if that reader would
 * be denied, or if the bytes cannot be delivered.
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
    struct rank_error *unreported;  /* one that phl_finish() could not be told of, or NULL */
    struct payload payload;

    bool no_data; /* with a modifier, the buffer was granted without data */
    bool has_sent, has_received, moving, settled;
};

/*
 * Enrolls in the value's queue. `modifier` is 0, PHL_MAYBE or PHL_RECOVER. The caller owns
 * *outcome, unless that is NULL.
 */
int transfer_new(struct transfer_context *context, struct route route, phl_value value,
                 uint32_t modifier, phl_outcome *outcome, struct transfer **transfer);
void transfer_free(struct transfer *transfer);

/* Takes the other half's offer or answer. */
void transfer_handle_control(struct transfer *transfer, const struct control *control);

/* Does what can be done without waiting, and returns whether there was anything. */
bool transfer_advance(struct transfer *transfer);

/* Fails it and expects no more notes, unless its data is moving. */
void transfer_abandon(struct transfer *transfer, const struct rank_error *failure);

void transfer_query(struct transfer *transfer);

static inline bool transfer_is_finished(const struct transfer *transfer)
{
    return transfer->settled && !transfer->cancel_guard.bits && transfer->has_sent &&
           transfer->has_received;
}

/* A second handle on an outcome, which can cancel it and cannot complete it. */
int outcome_duplicate(phl_connection *connection, phl_outcome outcome, phl_outcome *duplicate);
