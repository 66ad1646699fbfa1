/* A plugin's names and declarations, without its functions, on their way between processes. */
#pragma once

#include "daemon/runtime/plugin/descriptor.h"

/* Returns the size that it needs. If that is more than `capacity`, it has written nothing. */
size_t manifest_write(const phl_plugin_def *def, void *bytes, size_t capacity);

/* False for bytes that manifest_write() could not have written. descriptor_check() follows. */
bool manifest_read(struct descriptor *descriptor, const void *bytes, size_t size);
