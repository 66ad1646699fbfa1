/*
 * The progress thread of a group, and the functions by which other threads talk to it.
 *
 * MPI has no descriptor to sleep on, and the connection's callbacks belong to the program. So the
 * thread polls both, and sleeps for longer and longer while nothing happens. It takes the lock only
 * to exchange data with other threads.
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
    size_t open[CATEGORIES]; /* transfers that are not finished */
    struct position position;
    bool finishing, stopping, woken;
    struct rank_error broken;
};

/* Starts the thread. Returns 0 or a negative errno. Call engine_deinit() even if this fails. */
int engine_init(struct engine *engine, phl_connection *connection, MPI_Comm communicator);

/* Collective. Stops the thread. No rank may have a transfer left. */
void engine_deinit(struct engine *engine);

/* Takes ownership of the transfer. An inferred one must have its step and hash set. */
void engine_add(struct engine *engine, struct transfer *transfer);

/* Says that every transfer up to that step of the program has been added. */
void engine_reach(struct engine *engine, struct position position);

/* Waits until fewer than `limit` transfers of that category are unfinished. */
void engine_await(struct engine *engine, enum category category, size_t limit);

/* Says that this round will have no more transfers. None may be added until the next is opened. */
void engine_close_round(struct engine *engine);
void engine_open_round(struct engine *engine);

/* Returns 0 if the group is intact. Otherwise it sets the last error and returns its code. */
int engine_check(struct engine *engine);

/* Breaks the group on all ranks, unless it is broken already. Returns as engine_check() does. */
int engine_break(struct engine *engine, struct rank_error failure);
