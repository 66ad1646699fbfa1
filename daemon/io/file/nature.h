/* What kind of file a descriptor leads to, and what a client may have the daemon do with it. */
#pragma once

#include "daemon/base/error.h"

#include <sys/types.h>

struct nature {
    const char *noun; /* as in "a pipe" */
    dev_t device;     /* that it is, or else that of its file system */
    dev_t terminal;   /* to which job control applies, or 0 */
    size_t size;      /* of a regular file, when it was looked at */
    bool regular;
    bool can_sync; /* it is that, or a block device */
    bool stream;   /* it has no offsets, and may have to be waited for */
    bool messages; /* a socket that is no stream of bytes */
    bool readable, writable;
    const char *no_writes; /* why the client may not, although it is open for that; or NULL */
};

/* It may hang. A client is `privileged` if it could do itself whatever the daemon can. */
MUST_USE struct error *nature_find(struct nature *nature, int fd, bool privileged);
