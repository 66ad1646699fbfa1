/* Where the daemon's socket is. Clients and the daemon both use this. */
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define SOCKET_VARIABLE "PHALANSTERY_SOCKET"
#define USER_SOCKET_FORMAT "%s/phalanstery/socket" /* under $XDG_RUNTIME_DIR */
#define SYSTEM_SOCKET "/run/phalanstery/socket"
#define SOCKET_PATH_MAX (sizeof(((struct sockaddr_un *)0)->sun_path) - 1)

/* Fails with -ENAMETOOLONG past SOCKET_PATH_MAX, and with -EINVAL if the path is empty. */
static inline int socket_address(struct sockaddr_un *address, const char *path)
{
    size_t length = strlen(path);
    if (length == 0 || length > SOCKET_PATH_MAX)
        return length ? -ENAMETOOLONG : -EINVAL;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, path, length);
    return 0;
}
