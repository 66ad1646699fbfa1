/*
 * A program that is the host of single.c, which it has in itself. Three arguments are the numbers
 * of a phl_host_spec.
 */
#include <phalanstery/host.h>

#include <stdio.h>
#include <stdlib.h>

extern const phl_plugin_def phl_plugin;

int main(int argc, char **argv)
{
    if (!phl_is_host())
        return 2;
    if (argc == 4)
        phl_host_run_with(&(phl_host_spec){.size = sizeof(phl_host_spec),
                                           .plugin = &phl_plugin,
                                           .hosts = (uint32_t)strtol(argv[1], NULL, 10),
                                           .jobs_per_host = (uint32_t)strtol(argv[2], NULL, 10),
                                           .cancel_signal = (int32_t)strtol(argv[3], NULL, 10)});
    fprintf(stderr, "started with %s\n", argv[argc - 1]);
    phl_host_run(&phl_plugin);
}
