#include "client/lib/base/interruption.h"

#include <errno.h>
#include <stddef.h>

void interruption_begin(struct interruption *interruption)
{
    /* If one of these were blocked when the thread caused it, its handler would not run. */
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    if (interruption->is_blocking)
        return;
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &interruption->own_mask);
    interruption->is_blocking = true;
}

int interruption_poll(struct interruption *interruption, struct pollfd *fds, nfds_t count,
                      const struct timespec *timeout)
{
    /*
     * If a descriptor is ready, ppoll() reports that and leaves a signal pending. Other threads'
     * events could keep the socket ready for ever, so this looks for a signal alone first.
     */
    if (interruption->may_be_pending &&
        ppoll(NULL, 0, &(struct timespec){0}, &interruption->own_mask) < 0)
        return -errno;
    int ready = ppoll(fds, count, timeout, &interruption->own_mask);
    interruption->may_be_pending = ready > 0;
    return ready < 0 ? -errno : 0;
}
