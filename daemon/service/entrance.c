#include "daemon/service/entrance.h"

#include "daemon/server/log.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Also makes its folder. If that fails, so does listening, which says why. */
static char *default_socket(void)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    char *path = runtime && *runtime ? g_strdup_printf(USER_SOCKET_FORMAT, runtime)
                                     : g_strdup(SYSTEM_SOCKET);
    g_autofree char *folder = g_path_get_dirname(path);
    mkdir(folder, 0755);
    return path;
}

static void learn_path(struct entrance *entrance)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;
    (void)getsockname(entrance->socket, (struct sockaddr *)&address, &size);
    memcpy(entrance->path, address.sun_path, sizeof address.sun_path);
    if (!*entrance->path)
        *entrance->path = '@'; /* an abstract address */
}

struct error *entrance_init(struct entrance *entrance, int passed, const struct config *config)
{
    *entrance = (struct entrance){.socket = passed, .is_own = passed < 0};
    if (entrance->is_own) {
        g_autofree char *path = config->socket ? g_strdup(config->socket) : default_socket();
        struct error *error = listener_open(&entrance->listener, path, config->socket_mode);
        if (error)
            return error;
        entrance->socket = entrance->listener.socket;
    }
    learn_path(entrance);
    return NULL;
}

struct error *entrance_open(struct entrance *entrance, struct server *server)
{
    entrance->is_open = true;
    server->has_successor = !entrance->is_own;
    return door_open(&entrance->door, server, entrance->socket)
               ? NULL
               : error_from_errno(-ENOMEM, "cannot accept clients");
}

void entrance_yield(struct entrance *entrance)
{
    if (entrance->is_own)
        listener_yield(&entrance->listener);
}

void entrance_close(struct entrance *entrance)
{
    if (entrance->is_open)
        door_close(&entrance->door);
    if (entrance->socket >= 0 && entrance->is_own)
        listener_close(&entrance->listener);
    else if (entrance->socket >= 0)
        close(entrance->socket);
    entrance->is_open = false;
    entrance->socket = -1;
}
