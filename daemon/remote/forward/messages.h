/*
 * Serving the messages that a host has posted in its shared memory (host/protocol/protocol.h). Each
 * is copied out before it is checked, and an invalid one kills the host.
 */
#pragma once

#include "daemon/remote/host/host.h"

/* Serves all that have been posted, under the host's mutex, which it may unlock meanwhile. */
void messages_serve(struct host *host);

/* The `granted` of a fenced kernel. It sends the host the lazy buffers that the job has claimed. */
void messages_answer_claims(struct job *job);
