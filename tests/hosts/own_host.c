/* A program that is the host of single.c, which it has in itself. */
#include <phalanstery/host.h>

#include <stdio.h>

extern const phl_plugin_def phl_plugin;

int main(int argc, char **argv)
{
    if (!phl_is_host())
        return 2;
    fprintf(stderr, "started with %s\n", argv[argc - 1]);
    phl_host_run(&phl_plugin);
}
