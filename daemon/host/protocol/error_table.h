/*
 * The errors of one job that have passed between the daemon and a host. Each side keeps a table. So
 * an error that comes back, or comes twice, is the same object, and seeing one copy counts for all.
 * A table has no lock of its own.
 *
 * NULL is an empty table. The functions that take a pointer to one make it when they need it.
 */
#pragma once

#include "daemon/host/protocol/protocol.h"

struct error_table;

/* Fills in `copy` for the other side, and adds the error to the table. Returns the copy's size. */
size_t error_table_pack(struct error_table **table, enum side own, struct error *error,
                        struct error_copy *copy);

/*
 * Returns the error that a copy stands for, whose reference stays with the table. The copy's texts
 * must be terminated, and `kernel` must last as long as the process. A cancel that is new to the
 * table gets `canceler`, whatever the copy says.
 */
struct error *error_table_unpack(struct error_table **table, const struct error_copy *copy,
                                 const char *kernel, struct canceler canceler);

/* Returns the error with that key without a new reference, or NULL. */
struct error *error_table_find(const struct error_table *table, uint32_t key);
/* Returns the `kernel` of any error in the table where that equals `name`, or NULL. */
const char *error_table_find_kernel(const struct error_table *table, const char *name);

/* Visits the key of each error that a client or a kernel has looked at. */
void error_table_visit_seen(const struct error_table *table,
                            void (*visit)(uint32_t key, void *context), void *context);
void error_table_free(struct error_table *table);

/* How many bytes of the error's copy are sent. */
size_t error_copy_size(const struct error *error);
