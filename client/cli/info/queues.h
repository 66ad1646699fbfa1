/* The queues of values, which tickets and blockers know only by their numbers. */
#pragma once

#include <phalanstery/inspect.h>

#define EPOCH_MODULUS (UINT32_C(1) << 31)

/* `part` is -1 for the value's own queue. */
typedef void queue_visitor(uint64_t queue, const char *value, long part, void *context);

/* Visits those of the user's named values and of their parts. Returns 0 or a negative errno. */
int queues_list(phl_connection *connection, queue_visitor *visit, void *context);
