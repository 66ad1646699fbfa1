/*
 * The transfers of a rank that are not over. It numbers them, brings each its notes, and notices
 * one whose other half will never come. Only the engine's thread uses it.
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

    /* This rank has submitted every transfer up to here, and no more will come in this round. */
    struct position position;
    bool finishing;

    struct rank_error broken;
};

void exchange_init(struct exchange *exchange, struct transfer_context *context, int ranks);
void exchange_deinit(struct exchange *exchange);

void exchange_add(struct exchange *exchange, struct transfer *transfer);

/* Breaks the group on every rank, unless it is broken. */
void exchange_break(struct exchange *exchange, const struct rank_error *failure);

/* Reads the mail and advances every transfer. Moves those that are over to `finished`. */
bool exchange_advance(struct exchange *exchange, struct transfer_list *finished);

/* Asks other ranks about transfers that have heard nothing. */
void exchange_query(struct exchange *exchange);
