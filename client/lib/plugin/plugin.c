/* Plugins and their kernels. */
#include "client/lib/base/check.h"
#include "client/lib/base/clock.h"
#include "client/lib/plugin/launcher.h"
#include "client/lib/state/registry.h"
#include "client/lib/transport/release.h"
#include "client/lib/transport/request.h"
#include "proto/standard_fds.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Closes the descriptor, which is a launcher's socket or the plugin's file. */
static int request_load(phl_connection *connection, const char *path, uint32_t flags, int fd,
                        bool has_launcher)
{
    Phlwire__PluginLoad load = PHLWIRE__PLUGIN_LOAD__INIT;
    load.path = wire_text(path);
    load.flags = flags;
    load.has_launcher = has_launcher;
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    if (error == 0)
        error = request_exchange(locked, REQUEST(PLUGIN_LOAD, plugin_load, &load), fd, NEVER, NULL);
    close(fd);
    return error;
}

/* 1 if the daemon is new enough for a launcher, else 0 or an error. */
static int takes_launcher(phl_connection *connection)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    int error = connection_lock(connection, &locked);
    return error < 0 ? error : locked->version >= PROTOCOL_LAUNCHER;
}

/*
 * Returns the path made absolute, or unchanged if that fails. Like $ORIGIN, it does not resolve
 * symbolic links.
 */
static const char *make_absolute(char absolute[PATH_MAX], const char *path)
{
    if (*path == '/' || !getcwd(absolute, PATH_MAX))
        return path;
    size_t length = strlen(absolute);
    const char *rest = strncmp(path, "./", 2) == 0 ? path + 2 : path;
    int more = snprintf(absolute + length, PATH_MAX - length, "%s%s", length > 1 ? "/" : "", rest);
    return (size_t)more < PATH_MAX - length ? absolute : path;
}

int phl_plugin_load(phl_connection *connection, const char *path, uint32_t flags)
{
    if (!path)
        return FAIL_NULL("the plugin's path");
    int is_own = flags & (PHL_TRUSTED | PHL_KEEP) ? 0 : takes_launcher(connection);
    if (is_own < 0)
        return is_own;
    unsigned filled = standard_fds_fill(O_CLOEXEC);
    /* Opening a pipe would otherwise wait for a writer. */
    int fd =
        fd_lift((int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)));
    standard_fds_unfill(filled);
    if (fd < 0) {
        int code = error_from_errno();
        return FAIL_ERRNO(code, "cannot open the plugin %s", path);
    }
    char absolute[PATH_MAX];
    path = make_absolute(absolute, path);
    if (!is_own)
        return request_load(connection, path, flags, fd, false);
    int socket = launcher_start("plugin", (const char *[]){path, NULL}, fd);
    close(fd);
    return socket < 0 ? socket : request_load(connection, path, flags, socket, true);
}

int phl_plugin_start(phl_connection *connection, const char *const *command, uint32_t flags)
{
    if (!command || !*command)
        return FAIL_NULL("the host's command");
    int error = takes_launcher(connection);
    if (error <= 0)
        return error ? error
                     : FAIL(-EPROTONOSUPPORT, "the daemon is too old to have a program as a host");
    char absolute[PATH_MAX];
    int socket = launcher_start("program", command, -1);
    return socket < 0
               ? socket
               : request_load(connection, make_absolute(absolute, *command), flags, socket, true);
}

int phl_plugin_unload(phl_connection *connection, const char *name)
{
    AUTO_UNLOCK phl_connection *locked = NULL;
    Phlwire__Named named = PHLWIRE__NAMED__INIT;
    int error = connection_lock(connection, &locked);
    if (error == 0)
        error = check_name(name, "plugin's name", &named.name);
    if (error < 0)
        return error;
    return request_call(locked, REQUEST(PLUGIN_UNLOAD, plugin_unload, &named), NULL);
}

int phl_kernel_find(phl_connection *connection, const char *name, phl_kernel *kernel)
{
    if (!kernel)
        return FAIL_NULL("the new kernel handle");
    AUTO_UNLOCK phl_connection *locked = NULL;
    Phlwire__Named named = PHLWIRE__NAMED__INIT;
    int error = connection_lock(connection, &locked);
    if (error == 0)
        error = check_name(name, "kernel's name", &named.name);
    if (error == 0)
        error = request_make(locked, REQUEST(KERNEL_FIND, kernel_find, &named), KIND_KERNEL,
                             &named.handle, NULL);
    if (error == 0)
        kernel->bits = named.handle;
    return error;
}

int phl_kernel_free(phl_kernel kernel)
{
    return release_bits(kernel.bits, KIND_KERNEL);
}
