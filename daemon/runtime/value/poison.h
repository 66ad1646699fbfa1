/*
 * Shows the red zones of values to AddressSanitizer, in a host that has its runtime. A kernel that
 * was built with it is then stopped at the access that overruns.
 *
 * Poison stays behind when a block is freed, perhaps by another process. So whatever touches the
 * store in a host, the runtime's own memset() and memcpy() too, first unpoisons those bytes.
 */
#pragma once

#include "daemon/base/hints.h"
#include "daemon/runtime/value/red_zones.h"
#include "daemon/runtime/value/region.h"

extern bool poison_is_on;

/* Sets `poison_is_on` if the process has ASan's runtime. Call it before any job runs. */
void poison_init(void);

/* The rest may be called only if `poison_is_on`. */

void unpoison(const void *bytes, size_t size);

/* Unpoisons a region of the `size` bytes of contents at `data`, and poisons their red zones. */
void poison_around(const char *data, size_t size, struct region region);
