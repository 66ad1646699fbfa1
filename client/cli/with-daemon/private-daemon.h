/* A phalansteryd that belongs to this process, on a socket in a folder of its own. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct private_daemon {
    pid_t pid;    /* 0 until it is forked */
    int ready;    /* readable once it listens or has ended; -1 until it is forked */
    char *folder; /* NULL until it is made */
    char *socket;
    bool was_told_to_stop;
    bool has_unsaved_work; /* it has jobs to finish or state to save, and has not said that it is
                              done */
};

/*
 * Starts the daemon with these extra options, which end in NULL, and returns an exit code without
 * waiting for it. Call private_daemon_stop() either way. The daemon stops when this process ends.
 */
int private_daemon_start(struct private_daemon *daemon, const char *const *options);

/* Waits until the daemon listens, and returns an exit code. */
int private_daemon_await(struct private_daemon *daemon);

/* Tells a daemon that listens to stop once its detached jobs have finished. */
void private_daemon_drain(struct private_daemon *daemon);

/* Tells a draining daemon to stop without waiting for those jobs. */
void private_daemon_abort_drain(struct private_daemon *daemon);

/*
 * Reads a status byte when `ready` is readable during a drain, and updates `has_unsaved_work`.
 * Returns false once no more will come.
 */
bool private_daemon_read_status(struct private_daemon *daemon);

/* Stops the daemon, says so if it did not end well, and removes the folder. */
void private_daemon_stop(struct private_daemon *daemon);
