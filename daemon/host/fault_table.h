/*
 * The faults of one job that have passed between the daemon and a host. Each side keeps a table, so
 * that a fault which comes back, or comes twice, is the same one and counts as seen together.
 */
#pragma once

#include "daemon/host/protocol.h"

struct fault_table;

/* The first three make the table if *table is NULL. */

/* Returns the size of the copy. */
size_t fault_table_pack(struct fault_table **table, enum side own, struct fault *fault,
                        struct fault_copy *copy);

/*
 * The table keeps the reference. The texts are terminated, and `kernel` lasts as in a fault. A
 * cancel that is new to the table gets `canceler`, whatever the copy says.
 */
struct fault *fault_table_unpack(struct fault_table **table, const struct fault_copy *copy,
                                 const char *kernel, struct canceler canceler);

/* The rest accept NULL. */
struct fault *fault_table_find(const struct fault_table *table, uint32_t token);
/* The lasting copy of a kernel's name that one of its faults has, or NULL. */
const char *fault_table_find_kernel(const struct fault_table *table, const char *name);
void fault_table_visit_seen(const struct fault_table *table,
                            void (*visit)(uint32_t token, void *context), void *context);
void fault_table_free(struct fault_table *table);

size_t fault_copy_size(const struct fault *fault);
