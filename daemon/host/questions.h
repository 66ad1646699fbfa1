/*
 * Answers the daemon's questions about the outcomes in a host. The children of fenced jobs exist
 * only here, so the daemon has to ask in order to list, watch or cancel them.
 */
#pragma once

#include "daemon/runtime/job/job.h"
#include "proto/host.pb-c.h"

/* Sends the answer. The caller holds inspection_mutex. */
void questions_answer(const Phlwire__HostCommand *question);

/* Asks the daemon to begin the grace period of a child that is stopping, unless that has begun. */
void questions_force(struct job *job);
