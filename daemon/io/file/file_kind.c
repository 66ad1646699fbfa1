/*
 * Most files check rights when they are opened, which the client did. Some check who is reading or
 * writing, and would find the daemon. Only privileged clients may use those.
 */
#include "daemon/io/file/file_kind.h"

#include "daemon/io/file/job_control.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ONLY_PRIVILEGED "only root and the daemon's own user may "
#define UNKNOWN_KIND() error_new(errno, "the daemon cannot tell what kind of file that is")

/*
 * Tells real file systems from Linux's interfaces such as /proc and /sys, which have no blocks. The
 * four that are named here may have none either.
 */
static bool is_data_file_system(const struct statfs *system)
{
    uint32_t type = (uint32_t)system->f_type;
    return system->f_blocks > 0 || type == TMPFS_MAGIC || type == RAMFS_MAGIC ||
           type == HUGETLBFS_MAGIC || type == FUSE_SUPER_MAGIC;
}

static struct error *of_regular(struct file_kind *kind, int fd, mode_t mode, bool privileged)
{
    struct statfs system;
    kind->noun = "a regular file";
    kind->regular = true;
    if (privileged)
        return NULL;
    if (fstatfs(fd, &system) < 0)
        return UNKNOWN_KIND();
    if (!is_data_file_system(&system))
        return error_new(-EPERM, ONLY_PRIVILEGED "pass a file of /proc, /sys or the like");
    if (mode & (S_ISUID | S_ISGID))
        kind->no_writes = ONLY_PRIVILEGED "write to a set-user-ID or set-group-ID file";
    return NULL;
}

static struct error *of_socket(struct file_kind *kind, int fd, bool privileged)
{
    int domain;
    int type;
    socklen_t size = sizeof(int);
    if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) < 0)
        return UNKNOWN_KIND();
    kind->noun = "a socket";
    kind->stream = true;
    kind->messages = type != SOCK_STREAM;
    if (!privileged && domain != AF_INET && domain != AF_INET6)
        kind->no_writes = ONLY_PRIVILEGED "write to a socket whose peer can see who sends";
    return NULL;
}

static bool is_plain_device(dev_t device)
{
    /* Among the memory devices: null, zero, full, random and urandom. */
    unsigned number = minor(device);
    if (major(device) == MEM_MAJOR)
        return number == 3 || number == 5 || (number >= 7 && number <= 9);
    return major(device) == TTY_MAJOR || major(device) == UNIX98_PTY_SLAVE_MAJOR ||
           (major(device) == TTYAUX_MAJOR && number <= 2);
}

static struct error *of_character_device(struct file_kind *kind, int fd, dev_t device,
                                         bool privileged)
{
    if (!privileged && !is_plain_device(device))
        return error_new(-EPERM, ONLY_PRIVILEGED "pass a character device other than a terminal, "
                                                 "null, zero, full, random or urandom");
    int poller = epoll_create1(EPOLL_CLOEXEC);
    if (poller < 0)
        return UNKNOWN_KIND();
    kind->noun = "a device";
    kind->stream = epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){0}) == 0;
    struct error *error = kind->stream || errno == EPERM ? NULL : UNKNOWN_KIND();
    close(poller);
    kind->terminal = kind->stream ? job_control_terminal(fd, device) : 0;
    return error;
}

struct error *file_kind_find(struct file_kind *kind, int fd, bool privileged)
{
    struct stat status;
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || fstat(fd, &status) < 0)
        return UNKNOWN_KIND();
    if (flags & O_PATH)
        return error_new(-EBADF, "the descriptor is open for neither reading nor writing");
    kind->readable = (flags & O_ACCMODE) == O_RDONLY || (flags & O_ACCMODE) == O_RDWR;
    kind->writable = (flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR;
    kind->device = S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev;
    kind->can_sync = S_ISREG(status.st_mode) || S_ISBLK(status.st_mode);
    switch (status.st_mode & S_IFMT) {
    case S_IFREG:
        kind->size = (size_t)status.st_size;
        return of_regular(kind, fd, status.st_mode, privileged);
    case S_IFSOCK:
        return of_socket(kind, fd, privileged);
    case S_IFCHR:
        return of_character_device(kind, fd, status.st_rdev, privileged);
    case S_IFBLK:
        kind->noun = "a device";
        return NULL;
    case S_IFIFO:
        kind->noun = "a pipe";
        kind->stream = true;
        return NULL;
    case S_IFDIR:
        return error_new(-EISDIR, "the descriptor is a directory's");
    default:
        return error_new(-EINVAL, "the descriptor is no regular file, pipe, socket or device");
    }
}
