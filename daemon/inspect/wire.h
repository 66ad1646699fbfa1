/* Filling in protobuf messages, which borrow their bytes from the error or outcome. */
#pragma once

#include "daemon/base/limits.h"
#include "daemon/runtime/outcome/outcome.h"
#include "proto/phalanstery.pb-c.h"

/* The arguments of "%.*s" for a `bytes` field, cut to the length of a message. */
#define WIRE_TEXT(bytes)                                                                           \
    (int)((bytes).len < LIMIT_MESSAGE ? (bytes).len : LIMIT_MESSAGE),                              \
        (bytes).len > 0 ? (const char *)(bytes).data : ""

void wire_error(Phlwire__Error *wire, const struct error *error);

/*
 * Fills in `settled`. If the outcome has an error, `settled` points to `wire`, which describes it.
 */
void wire_outcome(Phlwire__Settled *settled, Phlwire__Error *wire, uint64_t handle,
                  struct outcome *outcome);
