/*
 * Preloaded into a daemon, this sends what is meant for the journal to the socket $DETOUR_JOURNAL.
 * libsystemd has no setting for that address.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static const char journal[] = "/run/systemd/journal/socket";

__attribute__((visibility("default"))) ssize_t sendmsg(int fd, const struct msghdr *message,
                                                       int flags)
{
    struct msghdr copy = *message;
    struct sockaddr_un detour = {.sun_family = AF_UNIX};
    const struct sockaddr_un *address = message->msg_name;
    if (address && strncmp(address->sun_path, journal, strlen(journal)) == 0) {
        const char *path = getenv("DETOUR_JOURNAL");
        snprintf(detour.sun_path, sizeof detour.sun_path, "%s", path ? path : "/dev/null");
        copy.msg_name = &detour;
        copy.msg_namelen = sizeof detour;
    }
    return syscall(SYS_sendmsg, fd, &copy, flags);
}
