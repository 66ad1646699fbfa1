/*
 * The daemon's side of a plugin's launcher, on the event loop. A client's cannot be replaced. The
 * daemon starts its own when it is first needed, and again if it has gone.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/io/event/closer.h"

/* Where a fenced plugin comes from. One of the descriptors is -1. */
struct plugin_source {
    int file;
    int launcher;     /* the socket of one that the client has started */
    const char *path; /* of the file: absolute, or empty */
    bool is_kept;
    bool logs_output;
};

struct launcher {
    struct closer *closer; /* for what a client has passed */
    int socket;            /* or -1 */
    int file;              /* of the daemon's own, and then that one's copy; or -1 */
    bool has_copy;
    bool is_kept;
    bool logs_output;
    char *path;
};

/* The caller keeps the descriptors. Deinitialise it also after a failure. */
MUST_USE struct error *launcher_init(struct launcher *launcher, const struct plugin_source *source,
                                     struct closer *closer);
void launcher_deinit(struct launcher *launcher);

enum {
    LAUNCH_FDS = 2 /* as in the command START */
};

/* The caller keeps them. The error is -EOWNERDEAD if a client's launcher has gone. */
MUST_USE struct error *launcher_start_host(struct launcher *launcher, const int fds[LAUNCH_FDS]);

/* The next launcher starts from the copy that the first has made. The caller keeps that. */
void launcher_keep_copy(struct launcher *launcher, int copy);

void launcher_log_output(struct launcher *launcher);
