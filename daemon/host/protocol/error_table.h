/*
 * The errors of one job that have passed between the daemon and a host. Each side keeps a table, so
 * that an error which comes back, or comes twice, is the same one and counts as seen together.
 */
#pragma once

#include "daemon/host/protocol/protocol.h"

struct error_table;

/* The first three make the table if *table is NULL. */

/* Returns the size of the copy. */
size_t error_table_pack(struct error_table **table, enum side own, struct error *error,
                        struct error_copy *copy);

/*
 * The table keeps the reference. The texts are terminated, and `kernel` lasts as in an error. A
 * cancel that is new to the table gets `canceler`, whatever the copy says.
 */
struct error *error_table_unpack(struct error_table **table, const struct error_copy *copy,
                                 const char *kernel, struct canceler canceler);

/* The rest accept NULL. */
struct error *error_table_find(const struct error_table *table, uint32_t key);
/* The lasting copy of a kernel's name that one of its errors has, or NULL. */
const char *error_table_find_kernel(const struct error_table *table, const char *name);
void error_table_visit_seen(const struct error_table *table,
                            void (*visit)(uint32_t key, void *context), void *context);
void error_table_free(struct error_table *table);

size_t error_copy_size(const struct error *error);
