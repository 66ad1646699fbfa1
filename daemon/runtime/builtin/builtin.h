/*
 * Operations on values that must wait for their turn, and so are jobs. Each is called under the
 * user's lock. Unless it fails, the caller gets a reference to its outcome.
 */
#pragma once

#include "daemon/runtime/job/job.h"

/* The caller owns *copy. */
MUST_USE struct error *builtin_copy(struct owner *owner, struct value *source, struct value **copy,
                                    struct outcome **outcome);

/* *target is a handle's reference, and may be replaced by one to a fresh value. */
MUST_USE struct error *builtin_assign(struct owner *owner, struct value **target,
                                      struct value *source, struct outcome **outcome);

MUST_USE struct error *builtin_split(struct owner *owner, struct value *whole,
                                     struct partition *partition, struct outcome **outcome);
MUST_USE struct error *builtin_merge(struct owner *owner, struct value *whole,
                                     struct outcome **outcome);

MUST_USE struct error *builtin_publish(struct owner *owner, struct value *value, const char *name,
                                       struct outcome **outcome);
