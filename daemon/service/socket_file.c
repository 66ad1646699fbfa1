#include "daemon/service/socket_file.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* All users share the backlog, so it is short. The systemd units have the same number. */
enum {
    BACKLOG = 128
};

/*
 * Without the lock, two daemons that start together would each take the other's socket for stale.
 */
static int take_lock(struct socket_file *file)
{
    for (;;) {
        int lock = open(file->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
        if (lock < 0)
            return -errno;
        struct stat held = {0};
        struct stat named;
        int code = flock(lock, LOCK_EX | LOCK_NB) < 0 || fstat(lock, &held) < 0 ? -errno : 0;
        if (!code && stat(file->lock_path, &named) == 0 && named.st_ino == held.st_ino) {
            file->lock = lock;
            return 0;
        }
        close(lock); /* without an error, a stopping daemon has just removed the file */
        if (code)
            return code == -EWOULDBLOCK ? -EADDRINUSE : code;
    }
}

/* Returns the inode of the socket at the path, or 0. It is not reused while the socket is open. */
static ino_t inode_at(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static void remove_if_yielded(const struct socket_file *file)
{
    ino_t yielded = inode_at(file->second_path);
    if (yielded && inode_at(file->address.sun_path) == yielded)
        unlink(file->address.sun_path);
    if (yielded)
        unlink(file->second_path);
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

static void drop_lock(struct socket_file *file)
{
    unlink(file->lock_path);
    close(file->lock);
    file->lock = -1;
}

static int claim(struct socket_file *file, mode_t mode)
{
    int code = take_lock(file);
    if (code)
        return code;
    remove_if_yielded(file);
    code = remove_if_stale(&file->address);
    file->socket = code ? code : listen_at(&file->address, mode);
    if (file->socket >= 0)
        return 0;
    drop_lock(file);
    return file->socket;
}

struct error *socket_file_open(struct socket_file *file, const char *path, mode_t mode)
{
    int code = socket_address(&file->address, path);
    if (!code) {
        (void)snprintf(file->lock_path, sizeof file->lock_path, "%s.lock", path);
        (void)snprintf(file->second_path, sizeof file->second_path, "%s.draining", path);
        code = claim(file, mode);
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

void socket_file_yield(struct socket_file *file)
{
    if (link(file->address.sun_path, file->second_path) < 0)
        return;
    file->inode = inode_at(file->second_path);
    drop_lock(file);
}

void socket_file_close(struct socket_file *file)
{
    if (file->lock >= 0)
        unlink(file->address.sun_path);
    else if (inode_at(file->second_path) == file->inode && take_lock(file) == 0 &&
             inode_at(file->second_path) == file->inode)
        remove_if_yielded(file);
    close(file->socket);
    if (file->lock >= 0)
        drop_lock(file);
}
