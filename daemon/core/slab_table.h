/*
 * The slabs themselves, for slab.c alone. An object that no thread and no depot has is spare, and a
 * slab is empty when all its objects are. Any thread may call these.
 */
#pragma once

#include "daemon/core/slab.h"

enum {
    SLAB_CLASSES = SLAB_OBJECT_MAX / SLAB_GRAIN + 1 /* by the size in grains */
};

/* Returns how many spare objects it took, in the order of their addresses, or 0 without memory. */
size_t slab_table_take(unsigned grains, void *objects[SLAB_PAGE]);

/* Makes free objects spare. */
void slab_table_put(void *const *objects, size_t count);

/* From now on, the slabs that are empty count as stale, until they are used. */
void slab_table_age(void);

/* Frees one stale slab and returns SLAB_TRIM_NOW, or tells whether another age would leave one. */
enum slab_trim slab_table_shed(void);
