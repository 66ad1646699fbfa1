/* Outcomes that end by a rule over other outcomes. */
#pragma once

#include "daemon/base/budget.h"
#include "daemon/runtime/outcome/future.h"

enum composite_rule {
    COMPOSITE_ALL,
    COMPOSITE_ANY, /* needs at least one member */
    COMPOSITE_STOPPED,
};

/* Takes its own references to the members. */
struct outcome *composite_new(enum composite_rule rule, struct outcome *const *members,
                              size_t count, struct provenance from, struct budget *budget,
                              struct error **error);

/*
 * For any outcome that is final. If a member has decided it, this is that one's id, through nested
 * composites. Otherwise it is its own.
 */
phl_id composite_cause(struct outcome *outcome);

/* Under the lock of one that is pending. */
const struct dependency *composite_members(struct outcome *outcome, size_t *count);
