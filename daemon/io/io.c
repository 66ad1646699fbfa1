#include "daemon/io/io.h"

#include "daemon/io/aside.h"
#include "daemon/io/direct.h"
#include "daemon/io/uring.h"
#include "daemon/sched/thread.h"

#include <errno.h>
#include <signal.h>

int io_init(struct io *io, struct event_base *loop, struct executor *executor)
{
    /* What a client's file does to a transfer is that job's error, and must not stop the daemon. */
    thread_ignore_signal(SIGPIPE);
    thread_ignore_signal(SIGXFSZ);
    (void)signal(SIGTTIN, SIG_IGN); /* with a handler, the call would be tried for ever */
    (void)signal(SIGTTOU, SIG_IGN);
    direct_init();
    *io = (struct io){loop, executor, uring_new(io)};
    return io->uring ? 0 : -ENOMEM;
}

void io_deinit(struct io *io)
{
    asides_end();
    uring_free(io->uring);
    *io = (struct io){0};
}
