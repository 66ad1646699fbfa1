/*
 * One half of a transfer: a buffer, the notes that go with it and the data.
 *
 * A half is settled when it has let go of its buffer and completed its outcome. It is over when it
 * has also exchanged notes with the other half, so one that fails early still keeps its number.
 * The caller's thread makes it, and from then on it belongs to the engine's.
 *
 * A client that holds a buffer can fail its epoch but not cancel it. So a receive enrolls a second
 * access right behind, the seal, which turns that failure into a cancel or else is withdrawn.
 */
#pragma once

#include "client/mpi/stream.h"

/* What the transfers of a rank have in common. */
struct station {
    phl_connection *connection;
    int rank;
    struct mailbox mailbox;
    struct streams streams;
    _Atomic uint64_t values[2], bytes[2]; /* received, and sent */
};

struct route {
    enum lane lane;
    bool sends;
    int peer;
};

struct transfer {
    TAILQ_ENTRY(transfer) link;
    struct station *station;
    struct route route;
    uint64_t number; /* on its route */
    uint64_t key;    /* in the engine's table */
    struct position position;

    phl_buffer buffer, seal;
    phl_outcome grant;
    phl_outcome outcome; /* an external, if the caller wanted one */
    size_t required;     /* the only size that it may receive, or 0 */
    uint64_t size;
    struct fault *fault; /* the first, or NULL */
    struct payload payload;

    bool watched; /* the caller has its outcome */
    bool told, heard, moving, settled;
};

/* Enrolls in the value's queue. The caller owns *outcome, unless that is NULL. */
int transfer_new(struct station *station, struct route route, phl_value value, phl_outcome *outcome,
                 struct transfer **transfer);
void transfer_free(struct transfer *transfer);

/* Takes the other half's offer or answer. */
void transfer_hear(struct transfer *transfer, const struct note *note);

/* Does what can be done without waiting, and returns whether there was anything. */
bool transfer_advance(struct transfer *transfer);

/* Fails it and expects no more notes, unless its data is moving. */
void transfer_abandon(struct transfer *transfer, const struct fault *fault);

void transfer_query(struct transfer *transfer);

static inline bool transfer_is_over(const struct transfer *transfer)
{
    return transfer->settled && !transfer->seal.bits && transfer->told && transfer->heard;
}

/* A second handle on an outcome, which can cancel it and cannot complete it. */
int outcome_duplicate(phl_connection *connection, phl_outcome outcome, phl_outcome *duplicate);
