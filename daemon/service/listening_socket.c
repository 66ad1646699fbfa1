#include "daemon/service/listening_socket.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * Returns the path for the caller to free, and makes its folder. If that fails, so does listening,
 * which reports why.
 */
static char *default_socket(void)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    char *path = runtime && *runtime ? g_strdup_printf(USER_SOCKET_FORMAT, runtime)
                                     : g_strdup(SYSTEM_SOCKET);
    g_autofree char *folder = g_path_get_dirname(path);
    mkdir(folder, 0755);
    return path;
}

static void learn_path(struct listening_socket *listener)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;
    (void)getsockname(listener->socket, (struct sockaddr *)&address, &size);
    memcpy(listener->path, address.sun_path, sizeof address.sun_path);
    if (!*listener->path)
        *listener->path = '@'; /* an abstract address */
}

struct error *listening_socket_init(struct listening_socket *listener, int passed,
                                    const struct config *config)
{
    *listener = (struct listening_socket){.socket = passed, .is_own = passed < 0};
    if (listener->is_own) {
        g_autofree char *path = config->socket ? g_strdup(config->socket) : default_socket();
        struct error *error = socket_file_open(&listener->file, path, config->socket_mode);
        if (error)
            return error;
        listener->socket = listener->file.socket;
    }
    learn_path(listener);
    return NULL;
}

struct error *listening_socket_start_accepting(struct listening_socket *listener,
                                               struct server *server)
{
    listener->is_accepting = true;
    server->has_successor = !listener->is_own;
    return acceptor_init(&listener->acceptor, server, listener->socket)
               ? NULL
               : error_from_errno(-ENOMEM, "cannot accept clients");
}

void listening_socket_yield(struct listening_socket *listener)
{
    if (listener->is_own)
        socket_file_yield(&listener->file);
}

void listening_socket_close(struct listening_socket *listener)
{
    if (listener->is_accepting)
        acceptor_deinit(&listener->acceptor);
    if (listener->socket >= 0 && listener->is_own)
        socket_file_close(&listener->file);
    else if (listener->socket >= 0)
        close(listener->socket);
    listener->is_accepting = false;
    listener->socket = -1;
}
