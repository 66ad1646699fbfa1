#include "daemon/io/io.h"

#include "daemon/io/aside.h"
#include "daemon/io/direct.h"
#include "daemon/io/queue.h"
#include "daemon/sched/thread.h"

#include <signal.h>

void io_init(struct io *io, struct event_base *loop, struct executor *executor)
{
    /* What a client's file does to a transfer is that job's error, and must not stop the daemon. */
    thread_ignore_signal(SIGPIPE);
    thread_ignore_signal(SIGXFSZ);
    (void)signal(SIGTTIN, SIG_IGN); /* with a handler, the call would be tried for ever */
    (void)signal(SIGTTOU, SIG_IGN);
    direct_init();
    *io = (struct io){loop, executor};
}

void io_deinit(struct io *io)
{
    if (!io->loop)
        return;
    io_queues_stop();
    asides_end();
    event_base_loop(io->loop, EVLOOP_NONBLOCK); /* closes the files that were being examined */
    asides_end();
    *io = (struct io){0};
}
