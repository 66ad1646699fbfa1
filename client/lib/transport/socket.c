#include "client/lib/transport/socket.h"

#include "client/lib/base/error.h"
#include "proto/standard_fds.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ADVICE "start phalansteryd, or run the program under `phalanstery with-daemon`"

static int connect_to(const struct sockaddr_un *address)
{
    int fd = fd_lift(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (fd < 0)
        return error_from_errno();
    if (TEMP_FAILURE_RETRY(connect(fd, (const struct sockaddr *)address, sizeof *address)) == 0)
        return fd;
    int code = error_from_errno();
    close(fd);
    return code;
}

static bool nobody_listens(int code)
{
    return code == -ENOENT || code == -ECONNREFUSED;
}

static int connect_path(const char *wanted, char path[SOCKET_PATH_MAX + 1])
{
    struct sockaddr_un address;
    int error = socket_address(&address, wanted);
    if (error == -ENAMETOOLONG)
        return FAIL(error, "the socket path is too long, at %zu bytes for a limit of %zu: %s",
                    strlen(wanted), SOCKET_PATH_MAX, wanted);
    if (error < 0)
        return FAIL(error, "the socket path is empty");
    int fd = connect_to(&address);
    if (nobody_listens(fd))
        return FAIL(fd, "no daemon listens at %s: " ADVICE, wanted);
    if (fd == -EACCES)
        return FAIL(fd,
                    "cannot connect to the daemon at %s: permission is denied; "
                    "joining the socket's group counts from the next login",
                    wanted);
    if (fd < 0)
        return FAIL_ERRNO(fd, "cannot connect to the daemon at %s", wanted);
    memcpy(path, address.sun_path, sizeof address.sun_path);
    return fd;
}

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

int socket_connect(const char *wanted, char path[SOCKET_PATH_MAX + 1])
{
    if (!wanted)
        wanted = variable(SOCKET_VARIABLE);
    const char *runtime = variable("XDG_RUNTIME_DIR");
    if (wanted || !runtime)
        return connect_path(wanted ? wanted : SYSTEM_SOCKET, path);

    char own[PATH_MAX];
    (void)snprintf(own, sizeof own, USER_SOCKET_FORMAT, runtime);
    int own_fd = connect_path(own, path);
    if (own_fd >= 0)
        return own_fd;
    int fd = connect_path(SYSTEM_SOCKET, path);
    if (!nobody_listens(fd))
        return fd;
    if (nobody_listens(own_fd))
        return FAIL(own_fd, "no daemon listens at %s or at " SYSTEM_SOCKET ": " ADVICE, own);
    return FAIL_ERRNO(own_fd, "no daemon listens at " SYSTEM_SOCKET ", and cannot connect to %s",
                      own);
}
