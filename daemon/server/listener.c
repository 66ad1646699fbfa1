#include "daemon/server/listener.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A client waits for all that are ahead of it here, whoever they are. The units have the same. */
enum {
    BACKLOG = 128
};

/* Two daemons that start together would otherwise each take the other's socket for stale. */
static int take_lock(struct listener *listener)
{
    for (;;) {
        int lock = open(listener->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
        if (lock < 0)
            return -errno;
        struct stat held = {0};
        struct stat named;
        int code = flock(lock, LOCK_EX | LOCK_NB) < 0 || fstat(lock, &held) < 0 ? -errno : 0;
        if (!code && stat(listener->lock_path, &named) == 0 && named.st_ino == held.st_ino) {
            listener->lock = lock;
            return 0;
        }
        close(lock); /* unless it failed, a daemon that was stopping has just removed the file */
        if (code)
            return code == -EWOULDBLOCK ? -EADDRINUSE : code;
    }
}

/* Of the file at the path, or 0. A socket's number is not reused while the socket is open. */
static ino_t inode_at(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static void remove_if_yielded(const struct listener *listener)
{
    ino_t yielded = inode_at(listener->second_path);
    if (yielded && inode_at(listener->address.sun_path) == yielded)
        unlink(listener->address.sun_path);
    if (yielded)
        unlink(listener->second_path);
}

static int remove_if_stale(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status) < 0)
        return errno == ENOENT ? 0 : -errno;
    if (!S_ISSOCK(status.st_mode))
        return -ENOTSOCK;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0)
        return -errno;
    int code = connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 ? errno : 0;
    close(probe);
    if (code != ECONNREFUSED)
        return code == EACCES ? -EACCES : -EADDRINUSE;
    return unlink(address->sun_path) < 0 ? -errno : 0;
}

static int listen_at(const struct sockaddr_un *address, mode_t mode)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    /* Nobody can connect before listen(), so the mode is in place in time. */
    bool bound = bind(fd, (const struct sockaddr *)address, sizeof *address) == 0;
    if (bound && chmod(address->sun_path, mode) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    int code = errno;
    if (bound)
        unlink(address->sun_path);
    close(fd);
    return -code;
}

static void drop_lock(struct listener *listener)
{
    unlink(listener->lock_path);
    close(listener->lock);
    listener->lock = -1;
}

static int claim(struct listener *listener, mode_t mode)
{
    int code = take_lock(listener);
    if (code)
        return code;
    remove_if_yielded(listener);
    code = remove_if_stale(&listener->address);
    listener->socket = code ? code : listen_at(&listener->address, mode);
    if (listener->socket >= 0)
        return 0;
    drop_lock(listener);
    return listener->socket;
}

struct error *listener_open(struct listener *listener, const char *path, mode_t mode)
{
    int code = socket_address(&listener->address, path);
    if (!code) {
        (void)snprintf(listener->lock_path, sizeof listener->lock_path, "%s.lock", path);
        (void)snprintf(listener->second_path, sizeof listener->second_path, "%s.draining", path);
        code = claim(listener, mode);
    }
    if (code == -ENAMETOOLONG)
        return error_new(
            code,
            "the socket path is too long: it has %zu bytes, and the system's limit is %zu: %s",
            strlen(path), SOCKET_PATH_MAX, path);
    if (code == -EADDRINUSE)
        return error_new(code, "another daemon is already listening on %s", path);
    if (code == -ENOTSOCK)
        return error_new(code, "%s exists and is not a socket", path);
    return code ? error_from_errno(code, "cannot listen on %s", path) : NULL;
}

void listener_yield(struct listener *listener)
{
    if (link(listener->address.sun_path, listener->second_path) < 0)
        return;
    listener->inode = inode_at(listener->second_path);
    drop_lock(listener);
}

void listener_close(struct listener *listener)
{
    if (listener->lock >= 0)
        unlink(listener->address.sun_path);
    else if (inode_at(listener->second_path) == listener->inode && take_lock(listener) == 0 &&
             inode_at(listener->second_path) == listener->inode)
        remove_if_yielded(listener);
    close(listener->socket);
    if (listener->lock >= 0)
        drop_lock(listener);
}
