#include "client/cli/await/wait-edge.h"

#include <signal.h>

static void *sleep_on(void *handle)
{
    (void)phl_wait(*(const phl_outcome *)handle, PHL_FOREVER);
    return NULL;
}

/* The thread starts with all signals blocked, since they must wake the main thread. */
static int start(struct wait_edge *edge)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&edge->thread, NULL, sleep_on, &edge->handle);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void wait_edge_set(struct wait_edge *edge, phl_connection *connection, phl_id id)
{
    if (id == edge->id)
        return;
    if (edge->handle.bits) {
        (void)phl_outcome_free(edge->handle); /* ends the thread's wait */
        pthread_join(edge->thread, NULL);
    }
    *edge = (struct wait_edge){.id = id};
    if (id && (phl_outcome_open(connection, id, &edge->handle) < 0 || start(edge) != 0))
        edge->handle = (phl_outcome){0};
}
