/*
 * The daemon's side of a plugin's launcher, on the event loop.
 *
 * A client starts the launcher for its own load, and the daemon gets only a socket to it. So the
 * daemon needs no privilege, reads no user's file and runs no user's code, but it cannot replace
 * such a launcher. For a kept plugin the daemon starts the launcher itself, when it is first needed
 * and again if it has gone.
 *
 * tests/fuzz/puppet.c defines these functions too, and is linked in place of launcher.c.
 */
#pragma once

#include "daemon/base/error.h"
#include "daemon/io/event/closer.h"

/* Where a fenced plugin comes from. One of the two descriptors is -1. */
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
    int file;              /* the plugin, if the daemon starts the launcher; or -1 */
    bool has_copy;         /* `file` is the copy that the first launcher has made */
    bool is_kept;
    bool logs_output;
    char *path;
};

/* The caller keeps the source's descriptors. Call launcher_deinit() also after a failure. */
MUST_USE struct error *launcher_init(struct launcher *launcher, const struct plugin_source *source,
                                     struct closer *closer);
void launcher_deinit(struct launcher *launcher);

enum {
    LAUNCH_FDS = 2 /* the monitor's socket and the host's, as in the command START */
};

/*
 * Asks for a monitor and a host. The caller keeps the descriptors. The error is -EOWNERDEAD if a
 * client's launcher has gone.
 */
MUST_USE struct error *launcher_start_host(struct launcher *launcher, const int fds[LAUNCH_FDS]);

/* Has later launchers start from the copy that the first has made. The caller keeps `copy`. */
void launcher_keep_copy(struct launcher *launcher, int copy);

/* Has the launcher let go of its program's streams. Later hosts log their output. */
void launcher_log_output(struct launcher *launcher);
