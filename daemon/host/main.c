/* phalanstery-host: the host of a plugin that is a file of its own. */
#include "daemon/host/protocol/start.h"
#include "daemon/runtime/thread/thread.h"

#include <phalanstery/host.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

static void *run(void *unused)
{
    (void)unused;
    phl_host_run(NULL);
}

/* The host runs on a second thread, since the first has only the stack that `ulimit -s` allows. */
int main(void)
{
    pthread_t thread;
    prctl(PR_SET_NAME, HOST_PROGRAM);
    if (thread_start_on(CPU_ANY, run, NULL, &thread) == 0)
        pthread_join(thread, NULL);
    else
        (void)fputs(HOST_PROGRAM ": cannot start a thread\n", stderr);
    return EXIT_FAILURE;
}
