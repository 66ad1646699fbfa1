/* Messages that borrow from faults and outcomes. */
#pragma once

#include "daemon/core/limits.h"
#include "daemon/core/outcome.h"
#include "proto/phalanstery.pb-c.h"

/* The arguments of "%.*s" for a `bytes` field, cut to the length of a message. */
#define WIRE_TEXT(bytes)                                                                           \
    (int)((bytes).len < LIMIT_MESSAGE ? (bytes).len : LIMIT_MESSAGE),                              \
        (bytes).len > 0 ? (const char *)(bytes).data : ""

void wire_fault(Phlwire__Error *error, const struct fault *fault);

/* `error` is room for the outcome's. */
void wire_outcome(Phlwire__Settled *settled, Phlwire__Error *error, uint64_t handle,
                  struct outcome *outcome);
