/* A composite is an outcome that ends by a rule over other outcomes, its *members*. */
#pragma once

#include "daemon/base/budget.h"
#include "daemon/runtime/outcome/future.h"

enum composite_rule {
    COMPOSITE_ALL,     /* done when all members are, or else as the first that is not */
    COMPOSITE_ANY,     /* done when one member is, with its index; needs at least one */
    COMPOSITE_STOPPED, /* done when all members have stopped, however they ended */
};

/*
 * Makes a composite, and returns its first reference. It takes its own references to the members.
 */
struct outcome *composite_new(enum composite_rule rule, struct outcome *const *members,
                              size_t count, struct future_spec spec, struct budget *budget,
                              struct error **error);

/*
 * Takes any final outcome. If it is a composite that a member has decided, this returns that
 * member's id, through nested composites. Otherwise it returns the outcome's own id.
 */
phl_id composite_cause(struct outcome *outcome);

/* Returns the members. The composite is pending, and the caller holds its lock. */
const struct dependency *composite_members(struct outcome *outcome, size_t *count);
