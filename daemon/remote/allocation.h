/* A host's questions for blocks of the store. Large ones are answered by a thread of bulk work. */
#pragma once

#include "daemon/host/protocol/protocol.h"

struct host;

/*
 * Serves MESSAGE_ALLOCATE or MESSAGE_REFIT under the host's mutex, which it may unlock meanwhile.
 * False if the message makes no sense.
 */
bool allocation_serve(struct host *host, const struct message *message);
