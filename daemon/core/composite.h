/* Outcomes that end by a rule over other outcomes. */
#pragma once

#include "daemon/core/domain.h"

enum composite_rule {
    COMPOSITE_ALL,
    COMPOSITE_ANY, /* needs at least one member */
    COMPOSITE_STOPPED,
};

/* Takes its own references to the members. NULL for a shortage(). */
struct outcome *composite_new(enum composite_rule rule, struct outcome *const *members,
                              size_t count, phl_id id, struct domain *domain);
