/*
 * A host's requests for blocks of the store. A bulk thread serves those of 2 MiB or more, or of
 * 64 KiB if they reach the event loop. Only the host's thread that asked waits for that.
 */
#pragma once

#include "daemon/remote/host/host.h"

/*
 * Serves MESSAGE_ALLOCATE or MESSAGE_RESIZE_IN_PLACE under the host's mutex, which it may unlock
 * meanwhile. Returns false if the message is invalid.
 */
bool allocation_serve(struct host *host, const struct message *message);
