/*
 * The thread that makes transfers go on, and what other threads may ask of it.
 *
 * MPI has nothing to sleep on, and the connection's callbacks are the program's, so the thread
 * polls both, and naps when nothing happens. It holds the lock only to trade with other threads.
 */
#pragma once

#include "client/mpi/transfer/exchange.h"

#include <pthread.h>

struct engine {
    struct transfer_context context;
    struct exchange exchange; /* the thread's alone */
    pthread_t thread;

    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t wake, changed;
    struct transfer_list incoming;
    size_t open[CATEGORIES]; /* transfers that are not over */
    struct position position;
    bool finishing, stopping, woken;
    struct rank_error broken;
};

/* The engine needs engine_deinit() even if this fails. */
int engine_init(struct engine *engine, phl_connection *connection, MPI_Comm communicator);

/* Collective, once no rank has a transfer. */
void engine_deinit(struct engine *engine);

/* Takes the transfer. An inferred one has its step and print. */
void engine_add(struct engine *engine, struct transfer *transfer);

/* Says that every transfer up to that step of the program has been added. */
void engine_reach(struct engine *engine, struct position position);

/* Waits until the lane has fewer than `limit` transfers. */
void engine_await(struct engine *engine, enum category category, size_t limit);

/* No transfer is added between these two. */
void engine_close_round(struct engine *engine);
void engine_open_round(struct engine *engine);

/* Both return the code with which the group is broken, or 0, and leave its sentence. */
int engine_check(struct engine *engine);
int engine_break(struct engine *engine, struct rank_error failure);
