/* Answering the daemon's questions about the outcomes in a host. */
#pragma once

#include "daemon/runtime/job/job.h"
#include "proto/host.pb-c.h"

/* Under inspection_mutex. */
void questions_answer(const Phlwire__HostCommand *question);

/* For a child that is stopping: has the daemon begin its grace period, once. */
void questions_force(struct job *job);
