/* A program that closes its standard descriptors, and then is the host of kernels.c. */
#include <phalanstery/client.h>
#include <phalanstery/host.h>

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

extern const phl_plugin_def phl_plugin;

int main(int argc, char **argv)
{
    (void)argc;
    if (phl_is_host()) {
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            close(fd);
        phl_host_run(&phl_plugin);
    }
    phl_connection *connection = NULL;
    phl_kernel kernel;
    bool has_failed = phl_connect(NULL, &connection) < 0 ||
                      phl_plugin_start(connection, (const char *const *)argv, 0) < 0 ||
                      phl_kernel_find(connection, "streams.expect_closed", &kernel) < 0 ||
                      phl_submit(connection, PHL_JOB(kernel), NULL) < 0 ||
                      phl_finish(connection, PHL_FOREVER, NULL) != PHL_DONE;
    if (has_failed)
        fprintf(stderr, "%s\n", phl_last_error());
    phl_disconnect(connection);
    return has_failed;
}
