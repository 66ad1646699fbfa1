#include "client/cli/await/wait-edge.h"

#include <signal.h>

static void *sleep_on(void *handle)
{
    (void)phl_wait(*(const phl_outcome *)handle, PHL_FOREVER);
    return NULL;
}

/* The thread is born with all signals blocked, since they must wake the main one. */
static int start(struct vigil *vigil)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&vigil->thread, NULL, sleep_on, &vigil->handle);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void vigil_move(struct vigil *vigil, phl_connection *connection, phl_id id)
{
    if (id == vigil->id)
        return;
    if (vigil->handle.bits) {
        (void)phl_outcome_free(vigil->handle); /* ends the thread's wait */
        pthread_join(vigil->thread, NULL);
    }
    *vigil = (struct vigil){.id = id};
    if (id && (phl_outcome_open(connection, id, &vigil->handle) < 0 || start(vigil) != 0))
        vigil->handle = (phl_outcome){0};
}
