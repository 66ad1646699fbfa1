/*
 * Operations on values that must wait for their turn, and so are jobs (docs/model.md). Each is
 * called under the user's lock. Unless it fails, the caller gets a reference to its outcome.
 */
#pragma once

#include "daemon/runtime/job/job.h"

/* Copies into a new value, or shares an alias. The caller gets a reference in `*copy`. */
MUST_USE struct error *builtin_copy(struct owner *owner, struct value *source, struct value **copy,
                                    struct outcome **outcome);

/* Assigns `source` to `*target`, a handle's reference, which may be replaced by a new value's. */
MUST_USE struct error *builtin_assign(struct owner *owner, struct value **target,
                                      struct value *source, struct outcome **outcome);

/* Partitions a plain value, with a new reference to the partition. */
MUST_USE struct error *builtin_split(struct owner *owner, struct value *whole,
                                     struct partition *partition, struct outcome **outcome);

/* Removes a value's partition. */
MUST_USE struct error *builtin_merge(struct owner *owner, struct value *whole,
                                     struct outcome **outcome);

/* Binds the name to the value, once the writes before this have ended as done. */
MUST_USE struct error *builtin_publish(struct owner *owner, struct value *value, const char *name,
                                       struct outcome **outcome);
