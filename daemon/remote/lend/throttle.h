/*
 * What a worker does with a permit (resources/permit.h). It lets the thread go on, and leaves its
 * own core idle for about as long as the thread last computed, or until the thread stops again. An
 * urgent task cuts that short. The caller does not hold the host's mutex.
 */
#pragma once

#include "daemon/remote/host/host.h"

/* The call of a struct permit. */
void throttle_run_permit(struct call_task *call);

/*
 * Gives up a permit from permit_take(). If the worker `preempts` the thread, it first waits for
 * that to stop, for at most PERMIT_FIRST_NS.
 */
void throttle_return_permit(struct host *host, unsigned index, bool preempts);
