#include "daemon/io/file/io.h"

#include "daemon/io/event/helper_thread.h"
#include "daemon/io/file/direct.h"
#include "daemon/io/file/queue_threads.h"
#include "daemon/runtime/thread/thread.h"

#include <signal.h>

void io_init(struct io *io, struct event_base *loop, struct executor *executor)
{
    /* A signal that a client's file causes must not stop the daemon. The transfer fails instead. */
    thread_ignore_signal(SIGPIPE);
    thread_ignore_signal(SIGXFSZ);
    (void)signal(SIGTTIN, SIG_IGN); /* with a handler, the call would be retried for ever */
    (void)signal(SIGTTOU, SIG_IGN);
    direct_init();
    *io = (struct io){loop, executor};
}

void io_deinit(struct io *io)
{
    if (!io->loop)
        return;
    io_queues_stop();
    helper_threads_end();
    event_base_loop(io->loop, EVLOOP_NONBLOCK); /* closes the files that were being examined */
    helper_threads_end();
    *io = (struct io){0};
}
