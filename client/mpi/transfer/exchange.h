/*
 * The unfinished transfers of a rank. The exchange numbers them, routes control messages to them,
 * and detects one whose other half will never come. Only the engine's thread uses it.
 */
#pragma once

#include "client/mpi/transfer/transfer.h"

#include <glib.h>

TAILQ_HEAD(transfer_list, transfer);

struct exchange {
    struct transfer_context *context;
    int ranks;
    uint64_t *counts;            /* of the transfers so far, for each route */
    struct transfer_list active; /* in the order of submission */
    GHashTable *by_key;
    GHashTable *early; /* offers that came before their receive */

    /*
     * This rank has submitted every transfer up to `position`. With `finishing`, no more will come
     * in this round.
     */
    struct position position;
    bool finishing;

    struct rank_error broken;
};

void exchange_init(struct exchange *exchange, struct transfer_context *context, int ranks);
void exchange_deinit(struct exchange *exchange);

/* Numbers the transfer, and keeps it until it is finished. */
void exchange_add(struct exchange *exchange, struct transfer *transfer);

/* Breaks the group on every rank, unless it is broken. */
void exchange_break(struct exchange *exchange, const struct rank_error *failure);

/*
 * Handles the control messages that have come, and advances every transfer. It moves the finished
 * ones to `finished`, for the caller to free. Returns whether anything made progress.
 */
bool exchange_advance(struct exchange *exchange, struct transfer_list *finished);

/* Asks the peers about the transfers that have received nothing from their other half. */
void exchange_query(struct exchange *exchange);
