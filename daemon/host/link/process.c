#include "daemon/host/link/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct host_process this_host;
atomic_uint daemon_syncs;

void host_fatal(const char *what, int code)
{
    (void)fprintf(stderr, "%s: cannot %s: %s\n", program_invocation_short_name, what,
                  strerrordesc_np(-code));
    _exit(EXIT_FAILURE);
}
