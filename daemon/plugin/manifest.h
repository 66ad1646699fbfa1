/* A plugin's names and declarations, without its functions, on their way between processes. */
#pragma once

#include "daemon/plugin/descriptor.h"

#include <glib.h>

/* Returns the size that it needs. If that is more than `capacity`, it has written nothing. */
size_t manifest_write(const phl_plugin_def *def, void *bytes, size_t capacity);

struct manifest {
    phl_plugin_def def;
    GPtrArray *blocks; /* all that `def` points to */
};

/* Makes something of any bytes, which descriptor_check() then judges. */
void manifest_read(struct manifest *manifest, const void *bytes, size_t size);

/* Accepts all zeros. */
void manifest_deinit(struct manifest *manifest);
