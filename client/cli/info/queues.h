/* Maps the numbers of queues, which tickets and blockers have, to the names of values. */
#pragma once

#include <phalanstery/inspect.h>

#define EPOCH_MODULUS (UINT32_C(1) << 31)

/* `part` is -1 for the value's own queue. */
typedef void queue_visitor(uint64_t queue, const char *value, long part, void *context);

/*
 * Visits the queues of the user's named values and of their parts. Returns 0 or a negative errno.
 */
int queues_list(phl_connection *connection, queue_visitor *visit, void *context);
