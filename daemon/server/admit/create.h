/*
 * The requests that make a value, or an outcome that is no job. A ring's record and a request on
 * the socket decode into the same form. The caller holds the user's lock. A request that fails has
 * made no handle.
 */
#pragma once

#include "daemon/server/session/session.h"

/* Makes an unnamed value. `data` has its first `record->data_size` bytes. */
MUST_USE struct error *create_value(struct session *session, const struct record_value *record,
                                    const char *type, const void *data);

MUST_USE struct error *create_alias(struct session *session, const struct record_alias *record);
MUST_USE struct error *create_copy(struct session *session, const struct record_copy *record);
MUST_USE struct error *create_external(struct session *session, uint64_t handle);

/* `rule` is as in the Combine request. `found` is room for an outcome for each member. */
MUST_USE struct error *create_composite(struct session *session, uint64_t handle, uint32_t rule,
                                        const uint64_t *members, size_t count,
                                        struct outcome **found);
