/*
 * A manifest tells the daemon what a fenced plugin declares, so that the daemon runs none of its
 * code. It is a packed Manifest of proto/host.proto, which describes kernels as clients see them.
 */
#pragma once

#include "daemon/inspect/message_arena.h"
#include "daemon/runtime/plugin/descriptor.h"

enum {
    MANIFEST_MAX = 4 << 20 /* bytes */
};

/* Describes a kernel, for a manifest or for a client. `info` borrows the texts of `def`. */
void manifest_describe_kernel(struct message_arena *arena, Phlwire__KernelInfo *info,
                              const phl_kernel_def *def);

/* The caller passes the bytes to g_free(). It fails if they would be more than MANIFEST_MAX. */
MUST_USE struct error *manifest_write(const phl_plugin_def *def, ProtobufCBinaryData *packed);

/*
 * Fills an empty descriptor, whose kernels get no functions. Returns false if the bytes are no
 * manifest. The caller still has to call descriptor_check().
 */
bool manifest_read(struct descriptor *descriptor, const void *bytes, size_t size);
