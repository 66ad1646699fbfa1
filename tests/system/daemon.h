/* A private phalansteryd for a test. Needs neither CMocka nor the client library. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct test_daemon {
    pid_t pid;
    char socket[108];
    char folder[96]; /* holds the socket, and any files that the test puts there */
};

/*
 * Starts the daemon of the build tree and returns 0 once it listens, or a negative errno.
 * `extra_options` is NULL or ends in NULL. The daemon inherits standard error and the resource
 * limits, and is killed when the calling thread ends.
 */
int test_daemon_start(struct test_daemon *daemon, const char *const *extra_options);

/* Sends SIGTERM, removes the folder with all that is in it, and returns as test_process_wait(). */
int test_daemon_stop(struct test_daemon *daemon);

enum {
    TEST_HOSTS_MAX = 256
};

/* Finds the hosts of a daemon that has one user, by the store that they map. Returns how many. */
size_t test_daemon_hosts(pid_t daemon, pid_t hosts[TEST_HOSTS_MAX]);

/* 0 if the process has gone. A host's is its monitor, and that one's is the launcher. */
pid_t test_process_parent(pid_t process);

/* With all that is in it. Returns 0 or -1. */
int test_folder_remove(const char *path);

/* As fork(), but the child is killed when the calling thread ends. */
pid_t test_process_fork(void);

/*
 * Reaps a child and returns its exit status, 128 plus the signal that ended it, or a negative
 * errno. One that still runs after two minutes is killed, and gives -ETIMEDOUT.
 */
int test_process_wait(pid_t child);

/* Fills and returns `path`. The build tree is $PHL_TEST_BUILDDIR, or else the current folder. */
const char *test_build_path(char path[PATH_MAX], const char *relative);

#ifdef __cplusplus
}
#endif
