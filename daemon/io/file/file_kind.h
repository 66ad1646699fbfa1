/* What kind of file a descriptor leads to, and what a client may have the daemon do with it. */
#pragma once

#include "daemon/base/error.h"

#include <sys/types.h>

struct file_kind {
    const char *noun; /* for messages, as in "a pipe" */
    dev_t device;     /* a block device's own number, or else that of the file system */
    dev_t terminal;   /* the terminal whose job control applies, or 0 */
    size_t size;      /* of a regular file, when it was examined */
    bool regular;
    bool can_sync; /* it is a regular file or a block device */
    bool stream;   /* it has no offsets, and may have to be waited for */
    bool messages; /* it is a socket for messages, and no stream of bytes */
    bool readable, writable;
    const char *no_writes; /* why the client may not write even if it is open for that, or NULL */
};

/*
 * Examines a descriptor, which may hang. It fails for a file that the client may not pass. A client
 * is `privileged` if it could itself do whatever the daemon can.
 */
MUST_USE struct error *file_kind_find(struct file_kind *kind, int fd, bool privileged);
