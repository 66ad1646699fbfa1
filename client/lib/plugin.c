/* Plugins and their kernels. */
#include "client/lib/check.h"
#include "client/lib/clock.h"
#include "client/lib/registry.h"
#include "client/lib/release.h"
#include "client/lib/request.h"

#include <fcntl.h>
#include <unistd.h>

int phl_plugin_load(phl_connection *connection, const char *path, uint32_t flags)
{
    if (!path)
        return FAIL_NULL("the plugin's path");
    /* Opening a pipe would otherwise wait for a writer. */
    int fd = (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
    if (fd < 0) {
        int code = error_from_errno();
        return FAIL_WHY(code, "cannot open the plugin %s", path);
    }
    Phlwire__PluginLoad load = PHLWIRE__PLUGIN_LOAD__INIT;
    load.path = wire_text(path);
    load.flags = flags;
    ENTERED phl_connection *entered = NULL;
    int error = connection_enter(connection, &entered);
    if (error == 0)
        error =
            request_exchange(entered, REQUEST(PLUGIN_LOAD, plugin_load, &load), fd, NEVER, NULL);
    close(fd);
    return error;
}

int phl_plugin_unload(phl_connection *connection, const char *name)
{
    ENTERED phl_connection *entered = NULL;
    Phlwire__Named named = PHLWIRE__NAMED__INIT;
    int error = connection_enter(connection, &entered);
    if (error == 0)
        error = check_name(name, "plugin's name", &named.name);
    if (error < 0)
        return error;
    return request_call(entered, REQUEST(PLUGIN_UNLOAD, plugin_unload, &named), NULL);
}

int phl_kernel_find(phl_connection *connection, const char *name, phl_kernel *kernel)
{
    if (!kernel)
        return FAIL_NULL("the new kernel handle");
    ENTERED phl_connection *entered = NULL;
    Phlwire__Named named = PHLWIRE__NAMED__INIT;
    int error = connection_enter(connection, &entered);
    if (error == 0)
        error = check_name(name, "kernel's name", &named.name);
    if (error == 0)
        error = request_make(entered, REQUEST(KERNEL_FIND, kernel_find, &named), KIND_KERNEL,
                             &named.handle, NULL);
    if (error == 0)
        kernel->bits = named.handle;
    return error;
}

int phl_kernel_free(phl_kernel kernel)
{
    return release_bits(kernel.bits, KIND_KERNEL);
}
